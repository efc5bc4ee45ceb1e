/* A program while it is being built. A step grows as ops are fused into it, and is scheduled
 * (appended to the order of execution) only when something needs its results. So everything is kept
 * in linked lists until wgi_finish_program turns them into arrays. After an error, every function
 * does nothing or returns NULL. */
#ifndef CORE_COMPILE_BUILDER_H
#define CORE_COMPILE_BUILDER_H

#include "core/compile/compiler.h"

typedef struct wgi_new_buffer {
    struct wgi_new_buffer *next;
    wgi_buffer buffer;
    uint32_t index;
    void *binding; /* a constant's numbers, or a wgi_parameter */
    struct wgi_new_step *writer;
    const struct wgi_reader *readers; /* the fused operations that read it: see fuse.c */
    bool is_assigned;                 /* a parameter that the plan updates */
} wgi_new_buffer;

typedef struct wgi_new_view {
    struct wgi_new_view *next;
    wgi_new_buffer *memory;
    wgi_view view;
    uint32_t index;
} wgi_new_view;

/* An instruction, or the call of a kernel if `op` is not NULL. */
typedef struct wgi_new_operation {
    struct wgi_new_operation *next;
    const wgi_op *op;
    const void *attr;
    size_t attr_size;
    unsigned opcode;
    wgi_new_view *result;
    size_t count;
    wgi_new_view *in[];
} wgi_new_operation;

typedef struct wgi_new_step {
    struct wgi_new_step *next, *next_started;
    wgi_step_kind kind;
    bool is_scheduled;
    wgi_new_operation *first, *last;   /* `first` is NULL after a merge into another step */
    size_t operands;                   /* an upper bound on what its fused loop needs */
    size_t first_scalar, scalar_count; /* of scalar code: a range of the builder's `scalars` */
} wgi_new_step;

/* Marks the slot of a literal. Literals and other slots are numbered separately until
 * wgi_finish_program puts the literals first. */
#define WGI_LITERAL ((uint32_t)1 << 31)

typedef struct wgi_builder {
    wgi_compiler *compiler;
    wgi_program *program; /* has the counts of what is in the lists below */
    wgi_new_buffer *buffers;
    wgi_new_view *views;
    wgi_new_step *steps, **end_of_steps;     /* the scheduled steps, in order of execution */
    wgi_new_step *started, **end_of_started; /* all steps, in order of creation */

    /* By node. */
    wgi_new_view **values;
    uint32_t *slots; /* 1 + its slot, or 0 */

    /* The nodes of the scalar code. The first `scheduled_scalars` already belong to steps. */
    uint32_t *scalars;
    size_t scalar_count, scheduled_scalars;
    bool has_waiting_guard; /* among the others */

    wgi_new_view **outputs;
} wgi_builder;

static inline void *wgi_builder_take(wgi_builder *builder, size_t size) {
    return wgi_workspace_take(&builder->compiler->work, size);
}

wgi_new_view *wgi_add_view(wgi_builder *builder, wgi_new_buffer *memory, ptrdiff_t offset,
                           const wgi_tensor *layout);

/* A new buffer of `size` bytes, and a view of it. */
wgi_new_view *wgi_add_buffer(wgi_builder *builder, wgi_home home, const wgi_tensor *layout,
                             size_t size);

/* An operation with room for `count` inputs. */
wgi_new_operation *wgi_add_operation(wgi_builder *builder, wgi_new_view *result, size_t count);

/* A new step, not yet scheduled, that holds `first`. For scalar code, `first` is NULL. */
wgi_new_step *wgi_start_step(wgi_builder *builder, wgi_step_kind kind, wgi_new_operation *first);

/* Appends the step to the order of execution, unless it is NULL or already scheduled. */
void wgi_schedule_step(wgi_builder *builder, wgi_new_step *step);

/* Schedules the operation as a step of its own, after the steps that write its inputs. */
void wgi_schedule_alone(wgi_builder *builder, wgi_step_kind kind, wgi_new_operation *operation);

/* Whether the buffer is made by scatters alone from a parameter that the plan updates. It may then
 * end up in that parameter's memory. */
bool wgi_may_lie_in_store(const wgi_new_buffer *memory);

/* fuse.c: adds the operation to the program, in one step with others where it can. */
void wgi_fuse(wgi_builder *builder, wgi_new_operation *operation);

/* fuse.c: joins the short loops of one shape that are not scheduled yet, since to start each would
 * take longer than its work. The backward body of a scan ends with one for each weight. */
void wgi_join_short_loops(wgi_builder *builder);

/* finish.c: fills in the compiler's program and bindings from the lists. */
void wgi_finish_program(wgi_builder *builder);

#endif
