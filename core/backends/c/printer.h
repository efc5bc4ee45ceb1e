/* The C back end: prints a plan's program as C99, with every size as a constant. Each file calls
 * only later ones:
 *
 *   native.c        compiles and loads the text of native_steps.c, and puts it into the plan
 *   native_steps.c  prints the steps of a plan that gain from constant sizes, as functions
 *   export.c        takes an export through its stages, and prints the two files
 *   interface.c     declares what the caller sees
 *   steps.c         prints each step as a function
 *   scan.c          prints a loop, with the steps of its body inside it
 *   tensor_steps.c  prints indexing and the calls of kernels
 *   products.c      prints matrix products
 *   instructions.c  prints fused loops and scalar code
 *   undo.c          prints what takes back a scatter into a parameter when a later step fails
 *   embed.c         copies in the source files of the kernels that those use
 *   weights.c       writes the arrays to a binary file, and prints the function that loads it
 *   arrays.c        lays out and defines the static arrays
 *   identifiers.c   makes names for C from those that the user gave
 *   loops.c         prints loop nests over a shape
 *   text.c          prints code, numbers, strings and the elements of views
 *
 * The steps are first printed with no stream, in a dry run, to learn what they use and to meet any
 * error before a byte is written. */
#ifndef CORE_BACKENDS_C_PRINTER_H
#define CORE_BACKENDS_C_PRINTER_H

#include "core/backends/plan.h"
#include "core/base/workspace.h"

#define WGI_WORD_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

typedef struct wgi_identifier {
    char text[112];
} wgi_identifier;

/* An array with a name of its own in the C: an input, a parameter, a constant, or a small buffer of
 * a loop's body, whose home is WGI_IN_STEP. */
typedef struct wgi_array {
    struct wgi_array *next_argument;
    wgi_identifier name;
    wgi_home home;
    wgt_type type;
    size_t size;
    const void *numbers;
    const wgi_parameter *parameter;
    bool is_used; /* the printed code refers to it */
    bool changes; /* a run assigns to it */
} wgi_array;

/* Where a buffer of the program lies in the C. */
typedef struct wgi_location {
    wgi_array *array; /* NULL in the slab, in a slot, or in a local variable */
    size_t offset;    /* in the slab of its type, in bytes */
} wgi_location;

/* The plan, or the body of one of its loops. */
typedef struct wgi_frame {
    const wgt_plan *plan;
    size_t depth;            /* how many loops it is in */
    wgi_location *locations; /* by buffer */
    wgi_array *inputs;
    struct wgi_frame *bodies;
} wgi_frame;

/* The opcodes and kernels that the export uses, for one float type. */
typedef struct wgi_needs {
    bool opcodes[OPCODE_COUNT], kernels[WGI_KERNEL_COUNT];
} wgi_needs;

typedef struct wgi_printer {
    wgt_plan *plan;
    const wgi_frame *frame;     /* whose steps are being printed */
    const wgi_program *program; /* the frame's */
    const char *name;
    wgi_identifier capitals; /* the name, for macros */
    wgt_export_options options;
    wgi_workspace work;

    FILE *stream; /* NULL in a dry run */
    int depth;
    char last_letter;

    wgi_frame whole;
    wgi_array *arrays; /* the parameters first, by number, and then the constants */
    size_t array_count;
    wgi_identifier *outputs;
    size_t slab[WGI_TYPE_COUNT], scratch; /* in bytes */
    wgi_needs needs[2];                   /* by float type */
    bool has_vector_math;                 /* a loop has a transcendental op on many elements */
    bool *is_embedded;                    /* by source file */

    /* The step that is being printed. */
    wgi_array *arguments; /* the inputs that it reads */
    bool can_fail;
    int rank;                                /* of the shape that the loops run over */
    int loop_count, loop_axes[WGT_MAX_RANK]; /* the enclosing loops, outermost first */
} wgi_printer;

static inline bool wgi_printer_ok(const wgi_printer *printer) {
    return wgi_workspace_ok(&printer->work);
}

static inline void wgi_enter(wgi_printer *printer, const wgi_frame *frame) {
    printer->frame = frame, printer->program = &frame->plan->program;
}

static inline void wgi_need_scratch(wgi_printer *printer, size_t size) {
    printer->scratch = wgi_max(printer->scratch, wgi_round_up(size, sizeof(double)));
}

static inline const wgi_view *wgi_view_at(const wgi_printer *printer, uint32_t number) {
    return &printer->program->views[number];
}

/* Whether it is a parameter that another export defines. */
static inline bool wgi_is_shared(const wgi_printer *printer, const wgi_array *array) {
    return array->parameter && printer->options.parameters_of;
}

/* Whether this export defines the array. */
static inline bool wgi_is_defined(const wgi_printer *printer, const wgi_array *array) {
    return array->is_used && !wgi_is_shared(printer, array);
}

/* Whether a run, or the loading of the weights, writes to the array. */
static inline bool wgi_is_writable(const wgi_printer *printer, const wgi_array *array) {
    return array->changes || printer->options.weights;
}

/* interface.c */
void wgi_print_sizes(wgi_printer *printer);
void wgi_print_interface(wgi_printer *printer);
void wgi_print_signature(wgi_printer *printer);

/* steps.c: prints each step's function or, with `as_calls`, the calls of those functions. */
void wgi_print_steps(wgi_printer *printer, bool as_calls);

/* native_steps.c. The text defines an array `steps`, with a function for each chosen step, in
 * order. */
typedef int wgi_native_step(void *const *addresses);
typedef struct wgi_chosen_step {
    struct wgi_chosen_step *next;
    const wgi_frame *frame;
    size_t step;
} wgi_chosen_step;
const wgi_chosen_step *wgi_choose_native_steps(wgi_printer *printer);
void wgi_print_native_steps(wgi_printer *printer, const wgi_chosen_step *chosen);

/* scan.c, tensor_steps.c, products.c: each prints the statements of one step. The first takes any.
 */
void wgi_print_whole_step(wgi_printer *printer, const wgi_step *step);
void wgi_print_tensor_step(wgi_printer *printer, const wgi_step *step);
void wgi_print_product(wgi_printer *printer, const wgi_step *step);

/* Whether the step is a sum that is printed as a loop, and not as a call of its kernel. */
bool wgi_is_short_sum(const wgi_program *program, const wgi_step *step);

/* instructions.c. The second prints the left side of an assignment to the current element. The
 * third prints a step's instructions as a loop of their own. */
void wgi_print_instruction(wgi_printer *printer, const wgi_operation *op);
void wgi_print_assignment(wgi_printer *printer, const wgi_view *result);
void wgi_print_fused_loop(wgi_printer *printer, const wgi_step *step);
void wgi_print_scalar_op(wgi_printer *printer, const wgi_operation *op);

/* undo.c. `undone` is 1 + the latest earlier step that keeps old rows, or 0. wgi_undo_bytes is the
 * size of all the old rows. */
void wgi_print_undo(wgi_printer *printer, size_t index, size_t undone);
void wgi_print_failed_return(wgi_printer *printer, size_t undone);
size_t wgi_undo_bytes(const wgi_printer *printer);

/* embed.c. wgi_portable_name is NULL for a kernel that kernels.def lists as CPU_ONLY. */
const char *wgi_portable_name(wgi_kernel_id kernel);
void wgi_start_embedding(wgi_printer *printer);
void wgi_print_kernels(wgi_printer *printer);

/* weights.c */
void wgi_print_loader(wgi_printer *printer);
void wgi_write_weights(wgi_printer *printer);

/* arrays.c */
void wgi_find_arrays(wgi_printer *printer);
void wgi_lay_out_arrays(wgi_printer *printer);

/* The same two for a loop's body, and the bodies in it. The printer's `arrays` need room for
 * wgi_count_constants more. */
size_t wgi_count_constants(const wgt_plan *plan);
void wgi_find_body_arrays(wgi_printer *printer, wgi_frame *body, const wgt_plan *plan,
                          size_t depth);
void wgi_lay_out_frame(wgi_printer *printer, const wgi_frame *frame);

void wgi_print_arrays(wgi_printer *printer);

/* identifiers.c */
void wgi_check_names(wgi_printer *printer);
void wgi_name_interface(wgi_printer *printer);

/* loops.c. A nest is the loops over one shape. Neighbouring axes become one loop, unless the
 * strides of some operand keep them apart. */
typedef struct wgi_nest {
    wgt_shape shape;
    unsigned apart; /* a bit for each axis that may not be merged with the one before */
} wgi_nest;
void wgi_add_to_nest(wgi_nest *nest, const wgi_tensor *operand);

/* Prints the `for` lines of a nest. Returns false, and prints nothing, if the shape is empty. */
bool wgi_open_nest(wgi_printer *printer, const wgi_nest *nest);

/* wgi_open_nest over the shape of views[0], with all the views as operands. */
bool wgi_open_loops(wgi_printer *printer, const wgi_view *const *views, size_t count);

/* Prints one more `for` line, inside the current loops. */
void wgi_open_loop(wgi_printer *printer, int axis, int64_t size);
void wgi_close_loops(wgi_printer *printer);

/* text.c. Prints code, and indents it by its braces. In the format:
 *
 *   %z %i %d   a size_t, an int64_t, an int       %s   a string
 *   %e         a const wgi_view *'s element at the current loop counters; %a is its address
 *   %S         a slot of scalar code, from its uint32_t
 *   %!         a statement that fails the run with a wgt_status */
__attribute__((cold)) void wgi_print(wgi_printer *printer, const char *format, ...);
void wgi_print_verbatim(wgi_printer *printer, const char *text, size_t length);
void wgi_print_number(wgi_printer *printer, wgt_type type, const void *number);
void wgi_print_string(wgi_printer *printer, const char *text); /* also safe within a comment */
const char *wgi_c_type(wgt_type type);
const char *wgi_type_suffix(wgt_type type); /* ends the names of what exists for each type */

/* The counters of the loops, from the outermost. */
#define WGI_COUNTERS "ijklmnpq"

#endif
