/* A program: steps over symbolic buffers. The compiler makes one from a tape, a plan keeps it, and
 * a back end turns it into something that runs. It holds no address, no node of the tape, and no
 * choice that was made for one CPU. Its parts refer to each other by number. */
#ifndef CORE_PROGRAM_PROGRAM_H
#define CORE_PROGRAM_PROGRAM_H

#include "core/base/parameter.h"
#include "core/program/opcodes.h"

/* ---- Memory ---- */

/* Where a buffer is stored. */
typedef enum wgi_home {
    WGI_IN_SLAB, /* the memory that a run's intermediate results share */
    WGI_IN_STEP, /* only the step that makes it reads it, so it may need no memory */

    /* A back end binds these four by the buffer's `number`. */
    WGI_IN_CONSTANT,
    WGI_IN_INPUT,
    WGI_IN_PARAMETER, /* its old value and its new one are two buffers with the same number */
    WGI_IN_SLOT,      /* a register of scalar code, which is a float64 */

    WGI_UNUSED /* a pass has removed the buffer */
} wgi_home;

/* The `last` of a buffer that holds an output, since the caller reads it after the last step. */
#define WGI_AFTER_THE_RUN UINT32_MAX

typedef struct wgi_buffer {
    wgi_home home;
    wgt_type type;
    size_t size; /* in bytes */
    uint32_t number;
    uint32_t first, last; /* its lifetime: the step that writes it, and the last that uses it */
    bool persists;        /* an invariant step wrote it, and later runs still read it */
    uint32_t owner; /* in the slab: 1 + the buffer whose memory it takes over, or 0 for its own */
} wgi_buffer;

typedef struct wgi_view {
    uint32_t buffer;
    ptrdiff_t offset;  /* in bytes */
    wgi_tensor layout; /* type, shape and strides; its data is NULL */
} wgi_view;

/* ---- Steps ---- */

/* An elementwise operation in a fused loop, an epilogue or scalar code. Its operands are in the
 * program's `operands`: the result, and then the opcode's one to three inputs. In scalar code they
 * are slots, and the instruction is applied to `repeats` such groups in turn. Elsewhere they are
 * views, and `repeats` is 1. */
typedef struct wgi_instruction {
    uint8_t opcode;
    uint8_t type; /* of the result */
    uint16_t repeats;
} wgi_instruction;

static inline bool wgi_is_guard(unsigned opcode) {
    return opcode == OP_expect_true || opcode == OP_expect_false || opcode == OP_expect_finite;
}

typedef enum wgi_step_kind {
    WGI_LOOP,    /* a fused loop: instructions, applied to each element of one shape */
    WGI_PRODUCT, /* a matrix product, and then instructions (the epilogue) on its elements */
    WGI_KERNEL,  /* one call of a kernel, such as a reduction; a convolution may have an epilogue */
    WGI_SCALARS, /* scalar code: instructions on slots */
    WGI_SCAN     /* runs another program, its body, again and again: see wgi_scan_step */
} wgi_step_kind;

typedef struct wgi_step {
    wgi_step_kind kind;
    wgt_type accumulator; /* the type in which it accumulates sums */
    bool can_fail;
    bool is_invariant;   /* depends only on constants, and on parameters that no run updates */
    bool keeps_old_rows; /* a scatter into a parameter, which is undone if a later step fails */

    /* The call that a product or a kernel step makes. Its operands, the result and then the inputs,
     * come before those of any instructions. In scalar code, `attr` is where the descriptions of
     * the values that must be finite start. They lie in order, each at a multiple of 8 bytes. */
    wgi_kernel_id kernel;
    size_t input_count;
    size_t name, attr, attr_size; /* the op's name and attribute, as offsets in `bytes` */

    size_t operands, instructions; /* its first index in each of the program's lists */
    size_t instruction_count;
} wgi_step;

/* The attribute of a scan. Its call gives the number of steps that were taken. An OP_result follows
 * for each state, and then for each result that has a row for each step.
 *
 *   the call's inputs    the first states, the sequences, the fixed values, the number of steps
 *   the body's inputs    the states, a row of each sequence, the fixed values
 *   the body's outputs   the next states, a row of each result, and with `stops` an index
 *
 * All of them are dense, but a sequence only in each row. core/tape/scan.h has the other fields. */
typedef struct wgi_scan_step {
    size_t body; /* its number */
    size_t states, sequences, results;
    int64_t length;
    bool stops, must_stop, is_reversed, is_gradient;
} wgi_scan_step;

/* An input or an output. */
typedef struct wgi_port {
    uint32_t view;
    size_t name; /* an offset in `bytes` */
} wgi_port;

/* The arrays of a program, as X(element type, name, name of its length). */
#define WGI_EACH_LIST(X)                                                                           \
    X(wgi_buffer, buffers, buffer_count)                                                           \
    X(wgi_view, views, view_count)                                                                 \
    X(wgi_step, steps, step_count)                                                                 \
    X(wgi_instruction, instructions, instruction_count)                                            \
    X(uint32_t, operands, operand_count)                                                           \
    X(char, bytes, byte_count)                                                                     \
    X(double, literals, literal_count) /* the values of the first slots, which never change */     \
    X(wgi_port, inputs, input_count)                                                               \
    X(wgi_port, outputs, output_count)                                                             \
    X(uint32_t, updates, update_count) /* the numbers of the parameters that a run assigns to */

typedef struct wgi_program {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): declares a field */
#define WGI_DECLARE_LIST(type, list, length)                                                       \
    type *list;                                                                                    \
    size_t length;
    WGI_EACH_LIST(WGI_DECLARE_LIST)
    size_t slot_count, constant_count, parameter_count, body_count;
    size_t fixed_inputs; /* of a body: how many of its last inputs are the same at every step */
} wgi_program;

/* The address of each of a program's constants, parameters and bodies, by number. */
typedef struct wgi_bindings {
    const void **constants;
    wgi_parameter **parameters;
    const struct wgi_body *bodies;
} wgi_bindings;

typedef struct wgi_body {
    wgi_program program;
    wgi_bindings bindings;
} wgi_body;

static inline const wgi_scan_step *wgi_scan_at(const wgi_program *program, const wgi_step *step) {
    return (const wgi_scan_step *)(program->bytes + step->attr);
}

/* The view of a scan's result: of a state, or from `states` on of one that has rows. */
static inline uint32_t wgi_scan_result(const wgi_program *program, const wgi_step *step,
                                       size_t which) {
    return program->operands[step->operands + 1 + step->input_count + 2 * which];
}

static inline bool wgi_is_fixed_input(const wgi_program *program, const wgi_buffer *buffer) {
    return buffer->home == WGI_IN_INPUT &&
           buffer->number + program->fixed_inputs >= program->input_count;
}

static inline wgi_buffer *wgi_buffer_of(const wgi_program *program, uint32_t view) {
    return &program->buffers[program->views[view].buffer];
}

/* The buffer that has the memory in which this one lies. That is mostly itself. */
static inline uint32_t wgi_owner_of(const wgi_program *program, uint32_t buffer) {
    return program->buffers[buffer].owner ? program->buffers[buffer].owner - 1 : buffer;
}

/* Whether a view is all of its buffer, in order, and has the shape of `like`. */
bool wgi_is_whole(const wgi_view *view, const wgi_buffer *buffer, const wgi_tensor *like);

/* ---- Reading a step ---- */

/* A step's kernel call, or one repeat of one of its instructions. */
typedef struct wgi_operation {
    bool is_call;
    unsigned opcode;
    wgt_type type;
    uint32_t *result, *inputs;
    size_t input_count;
} wgi_operation;

/* An iterator over the operations of one step. */
typedef struct wgi_cursor {
    wgi_operation now;
    const wgi_instruction *next, *end;
    size_t repeats_left;
    uint32_t *operands;
    size_t call_inputs; /* the input count of a call that is not yet visited; or 0 */
} wgi_cursor;

/* Visits each operation of a step, as `at.now`:
 *
 *   for (wgi_cursor at = wgi_start_of(program, step); wgi_advance(&at);) */
wgi_cursor wgi_start_of(const wgi_program *program, const wgi_step *step);
bool wgi_advance(wgi_cursor *at);

/* An iterator over the buffers that a step reads, once for each operand, or over those that it
 * writes. Scalar code has none.
 *
 *   for (wgi_uses at = wgi_uses_of(program, step); wgi_next_read(&at);) */
typedef struct wgi_uses {
    uint32_t number;
    wgi_buffer *buffer;

    const wgi_program *program;
    wgi_cursor cursor;
    size_t inputs_seen;
} wgi_uses;
wgi_uses wgi_uses_of(const wgi_program *program, const wgi_step *step);
bool wgi_next_read(wgi_uses *at);
bool wgi_next_write(wgi_uses *at);

/* Whether the step is a scatter whose result lies where its first input does. */
bool wgi_scatters_in_place(const wgi_program *program, const wgi_step *step);

/* Sets `first`, `last` and `persists` of each buffer, from the steps. */
void wgi_find_lifetimes(wgi_program *program);

/* The line that wgt_plan_print shows, such as "matmul [4,3] x [3,2] relu -> float32 [4,2]". */
typedef struct wgi_line {
    char text[640];
    size_t length;
} wgi_line;
wgi_line wgi_describe_step(const wgi_program *program, const wgi_step *step);

/* Operand 0 of a step is its first result. */
static inline const wgi_tensor *wgi_operand_layout(const wgi_program *program, const wgi_step *step,
                                                   size_t which) {
    return &program->views[program->operands[step->operands + which]].layout;
}

#endif
