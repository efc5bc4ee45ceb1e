/* From a tape to a program. compile.c runs these stages in order.
 *
 * On the tape's nodes:
 *   assignments.c         refuses pending assignments that may be left over from training
 *   passes/prune.c        finds the needed nodes, and refuses any that a plan cannot recompute
 *   passes/constants.c    computes the needed constants that are pending
 *   copy.c                expands checkpoints into a copy of the graph, which starts over
 *   passes/cse.c          finds nodes that repeat earlier ones (common subexpressions)
 *   bodies.c              compiles the body of each loop, by these same stages, for what is needed
 *   lower.c               turns the nodes into steps, fusing them where it can: see builder.h
 *
 * On the program, which the verifier can check after each:
 *   passes/failures.c     finds the steps whose indices have been checked already
 *   passes/in_place.c     lets steps write new values straight into parameters
 *   passes/temporaries.c  takes away the memory of values that only their own step reads
 *   passes/invariants.c   finds the steps that need not run again until a parameter changes
 *   passes/uniform.c      turns a constant that repeats one number into a broadcast
 *   passes/constants.c    keeps only the parts of constants that are read
 *   passes/scalars.c      groups scalar code by opcode, and reuses its slots
 *   passes/order.c        moves steps earlier to lower the peak of live memory
 *   passes/in_place.c     lets a step take over the memory of a value that dies there
 *   passes/budget.c       computes values again, if the plan would be too large: see recompute.h
 *   passes/destinations.c for wgt_evaluate: lets steps write straight into the results */
#ifndef CORE_COMPILE_COMPILER_H
#define CORE_COMPILE_COMPILER_H

#include "core/backends/cpu/prepare.h"
#include "core/tape/value.h"

/* Flags for the passes, which tests can turn off. The lower bits are the CPU back end's: see
 * preparation.h. */
enum {
    WGI_PRUNE = 1 << 5,
    WGI_CSE = 1 << 6,
    WGI_FUSE = 1 << 7,
    WGI_EPILOGUE = 1 << 8,
    WGI_IN_PLACE = 1 << 9,
    WGI_SORT_SCALARS = 1 << 10, /* both passes of passes/scalars.c */
    WGI_INVARIANTS = 1 << 11,
    WGI_CONSTANTS = 1 << 12,
    WGI_ORDER = 1 << 13,
    WGI_ALL_PASSES = (1 << 14) - 1
};

/* The bits of `marks`. */
enum { WGI_NEEDED = 1, WGI_IS_INPUT = 2 };

typedef struct wgi_compiler {
    wgt_tape *tape;
    wgi_workspace work; /* its error is the tape's */
    unsigned passes;
    const wgt_var *inputs, *outputs;
    size_t input_count, output_count;
    size_t budget; /* the most bytes for the plan, or 0 */

    /* For wgt_evaluate only. */
    const wgt_var *required; /* nodes to compute although nothing needs them */
    size_t required_count;
    void *const *destinations; /* by output */
    wgi_reused *memory;        /* for the plan */

    /* For a body only: 1 + its number of states. The loop copies the outputs after those at once,
     * so they may be views of inputs. */
    size_t first_row;

    struct wgi_compiled_body *bodies; /* in the order of their loops' nodes */

    /* By node. */
    uint8_t *marks;
    uint32_t *same; /* from cse: the first node with the same value, which may be itself */

    wgi_program program;
    wgi_bindings bindings;
} wgi_compiler;

/* Whether a plan derives the node from its inputs. A node that depends only on constants keeps its
 * recorded value instead (constant folding), unless it is a view, which costs nothing. */
static inline bool wgi_is_computed(const wgt_tape *tape, const wgi_node *node) {
    const wgi_kind kind = wgi_op_of(tape, node)->kind;
    return kind == WGI_VIEW || (kind != WGI_LEAF && node->flags & WGI_VARIES);
}

void wgi_check_assignments(wgi_compiler *compiler);
void wgi_prune(wgi_compiler *compiler);
void wgi_compute_constants(wgi_compiler *compiler);
void wgi_cse(wgi_compiler *compiler);
void wgi_lower(wgi_compiler *compiler);
void wgi_rule_out_failures(wgi_compiler *compiler);
void wgi_update_in_place(wgi_compiler *compiler);
void wgi_find_temporaries(wgi_compiler *compiler);
void wgi_find_invariants(wgi_compiler *compiler);
void wgi_broadcast_uniform_constants(wgi_compiler *compiler);
void wgi_trim_constants(wgi_compiler *compiler);
void wgi_sort_scalars(wgi_compiler *compiler);
void wgi_order_steps(wgi_compiler *compiler);
void wgi_order_for_budget(wgi_compiler *compiler);
void wgi_reuse_slots(wgi_compiler *compiler);
void wgi_reuse_buffers(wgi_compiler *compiler);
void wgi_meet_budget(wgi_compiler *compiler);
void wgi_write_to_destinations(wgi_compiler *compiler);

/* Whether the step reads each element of `old` before it writes that element of `value`, so that
 * the two can share memory. w = w - g does, but w = transpose(w) and w = w x m do not. */
bool wgi_reads_before_writing(const wgi_program *program, const wgi_step *step,
                              const wgi_buffer *old, const wgi_buffer *value);

/* An input that dies in the step that writes `value`, and that the step can overwrite; or NULL. */
wgi_buffer *wgi_overwritten_input(const wgi_program *program, const wgi_buffer *value);

/* Notes on the tape that a plan has taken its pending assignments. */
void wgi_take_assignments(const wgi_compiler *compiler);

#endif
