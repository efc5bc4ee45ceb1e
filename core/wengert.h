/* wengert: automatic differentiation on a tape.
 *
 * These rules hold for every call, unless its comment says otherwise.
 *
 * Values.  A wgt_var is a handle to an immutable value that its tape owns. An op computes its
 *   value at once, unless the tape is deferred, and records a node. Nothing is freed by hand:
 *   wgt_tape_reset, wgt_rewind and wgt_tape_free release values. Using a handle after a reset or
 *   rewind has dropped its node is an error; using it after its tape was freed is undefined.
 * Errors.  The first error sticks to the tape. Later ops do nothing and return a failed value,
 *   which reads as NaN, so one check at the end covers a whole computation. A NULL tape or store
 *   is one that ran out of memory. The library never prints, aborts or jumps.
 * Failures.  Besides those that its comment names, any call may fail with WGT_ERROR_MEMORY, with
 *   WGT_ERROR_STALE for a dropped value, and with WGT_ERROR_ARGUMENT for NULL, a bad option or
 *   values of two tapes. Shapes and axes other than those stated are WGT_ERROR_SHAPE, and types
 *   WGT_ERROR_TYPE. A call that returns a status returns that of its tape, store or plan.
 * Shapes.  Row-major, with NumPy's broadcasting and negative axes.
 * Types.  Operands have one type, which is also the result's. Only in an elementwise op does a
 *   rank-0 constant take the type of the other operand.
 * Ownership.  The caller frees what a _new call or wgt_compile returns, and a _free call accepts
 *   NULL. Arrays, strings and options are copied before the call returns. A returned string
 *   belongs to the library.
 * Options.  A struct of options starts with `size`, which the caller sets to its sizeof. NULL, or
 *   a field of zero, means the default. Later versions add fields only at the end, so an older
 *   program's shorter struct works, and so does a newer one's while its new fields are zero.
 *   Other structs never change. Enums gain values at the end: any status but WGT_OK is a failure.
 * Callbacks.  A function that the library calls must return: no longjmp, and no C++ exception.
 * Threads.  One thread at a time uses a tape. Tapes are independent, and any number of them may
 *   read one store while nothing writes to it. The child of a fork may use and free them too.
 */
#ifndef WENGERT_H
#define WENGERT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#if defined(__MINGW32__) && !defined(__clang__) /* whose `printf` would mean Microsoft's old one   \
                                                 */
#define WGT_API
#define WGT_PRINTF_(string, first) __attribute__((format(gnu_printf, string, first)))
#elif defined(__GNUC__)
#define WGT_API __attribute__((visibility("default")))
#define WGT_PRINTF_(string, first) __attribute__((format(printf, string, first)))
#else
#define WGT_API
#define WGT_PRINTF_(string, first)
#endif

#ifdef __cplusplus
#define WGT_LITERAL_(type) type
extern "C" {
#else
#define WGT_LITERAL_(type) (type)
#endif

/* The version of this header, and that of the library in use, as "major.minor.patch". */
#define WGT_VERSION_MAJOR 0
#define WGT_VERSION_MINOR 2
#define WGT_VERSION_PATCH 0
WGT_API const char *wgt_version(void);

/* ---- Types ------------------------------------------------------------------------------- */

typedef struct wgt_tape wgt_tape;
typedef struct wgt_store wgt_store;
typedef struct wgt_pool wgt_pool;
typedef struct wgt_plan wgt_plan;

typedef struct wgt_var {
    wgt_tape *tape; /* may be read, to record more on the same tape */
    uint64_t id;    /* opaque; two handles of one tape name the same value if their ids are equal */
} wgt_var;

typedef enum wgt_status {
    WGT_OK,
    WGT_ERROR_MEMORY,      /* an allocation failed, or a size is past a limit */
    WGT_ERROR_ARGUMENT,    /* NULL, an unknown name, a bad option, a value of another tape */
    WGT_ERROR_SHAPE,       /* shapes or axes do not fit */
    WGT_ERROR_TYPE,        /* element types do not fit */
    WGT_ERROR_VALUE,       /* a bad index or label, a failed check, factorization or solve */
    WGT_ERROR_STALE,       /* the value was dropped or overwritten */
    WGT_ERROR_UNSUPPORTED, /* it cannot be differentiated, compiled or exported */
    WGT_ERROR_IO,          /* a stream or file failed */
    WGT_ERROR_BRANCH       /* a plan met a branch that goes the other way: record it again */
} wgt_status;

typedef enum wgt_type {
    WGT_FLOAT64, /* double */
    WGT_FLOAT32, /* float */
    WGT_INDEX,   /* int64_t: labels, positions, counters and seeds; takes no gradient */
    WGT_BYTE     /* uint8_t: raw data, which can only be rearranged, gathered and cast */
} wgt_type;

#define WGT_MAX_RANK 8

typedef struct wgt_shape {
    int rank;
    int64_t size[WGT_MAX_RANK];
} wgt_shape;

/* The axes that a reduction removes or, with `keep`, leaves at size 1. Count -1 is all of them. */
typedef struct wgt_axes {
    int count;
    int axis[WGT_MAX_RANK];
    bool keep;
} wgt_axes;

/* A list has 1 to 8 integers. The comma after it keeps an empty one from compiling. */
/* clang-format off */
#define WGT_SHAPE(...)     (WGT_LITERAL_(wgt_shape){WGT_COUNT_(__VA_ARGS__), {__VA_ARGS__,}})
#define WGT_SCALAR_SHAPE   (WGT_LITERAL_(wgt_shape){0, {0}})
#define WGT_AXES(...)      (WGT_LITERAL_(wgt_axes){WGT_COUNT_(__VA_ARGS__), {__VA_ARGS__,}, false})
#define WGT_KEEP_AXES(...) (WGT_LITERAL_(wgt_axes){WGT_COUNT_(__VA_ARGS__), {__VA_ARGS__,}, true})
#define WGT_ALL_AXES       (WGT_LITERAL_(wgt_axes){-1, {0}, false})
#define WGT_COUNT_(...) WGT_NINTH_(__VA_ARGS__, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define WGT_NINTH_(a, b, c, d, e, f, g, h, ninth, ...) ninth

#ifdef __cplusplus /* whose braces refuse a size_t. Only an integer takes the |. */
extern "C++" template <class... T> constexpr wgt_shape wgt_shape_from_(T... sizes) {
    static_assert(sizeof...(T) >= 1, "a shape of no sizes is WGT_SCALAR_SHAPE");
    return {sizeof...(T), {static_cast<int64_t>(sizes | 0)...}};
}
#undef WGT_SHAPE
#define WGT_SHAPE(...) wgt_shape_from_(__VA_ARGS__)
#endif
/* clang-format on */

/* The same from arrays, for other languages, or for a rank that varies. A count of -1 is all axes.
 * A bad count, or a missing array, gives a struct that every op refuses. */
WGT_API wgt_shape wgt_make_shape(int rank, const int64_t *sizes);
WGT_API wgt_axes wgt_make_axes(int count, const int *axes, bool keep);

/* ---- Tapes ------------------------------------------------------------------------------- */

/* `allocate` returns memory as malloc does, or NULL. `release` gets the size that was asked for.
 * Only the thread that calls into the library calls them. */
typedef struct wgt_allocator {
    void *(*allocate)(void *user, size_t size);
    void (*release)(void *user, void *memory, size_t size);
    void *user;
} wgt_allocator;

/* How matrix products, convolutions and attention multiply float32 values. In bfloat16 they round
 * each factor to 8 significant bits, and still add up in float32. That is faster only on a CPU with
 * AVX512_BF16. The products within wgt_qr, and within the gradients of linear algebra, round too.
 * Stored values, other ops and float64 are not affected. */
typedef enum wgt_precision {
    WGT_PRECISION_DEFAULT,
    WGT_PRECISION_FLOAT32,
    WGT_PRECISION_BFLOAT16
} wgt_precision;

/* Options of tapes, stores and pools. */
typedef struct wgt_options {
    size_t size;                    /* sizeof(wgt_options) */
    const wgt_allocator *allocator; /* default: malloc and free */
    wgt_pool *pool;      /* must outlive the tape; default: its own, started at the first need */
    const char *kernels; /* "avx512", "avx2", "neon" or "plain"; default: $WENGERT_KERNELS, or the
                            best that the CPU has */
    int threads;         /* 1 to 256; default: $WENGERT_THREADS, or the CPUs the process may use */
    int check_finite;    /* nonzero: the first infinite or NaN value or gradient is an error, on the
                            tape and in its plans */
    int64_t deferred;    /* nonzero: ops on tensors are computed when needed; see wgt_evaluate */
    int64_t precision;   /* a wgt_precision; default: float32 */
} wgt_options;

/* A new, empty tape, or NULL. With bad options it is a tape that has failed for good. */
WGT_API wgt_tape *wgt_tape_new(const wgt_options *options);

/* Frees the tape and all its values, and stops its own threads. Pending assignments are lost. */
WGT_API void wgt_tape_free(wgt_tape *tape);

/* Drops every node, gradient and pending assignment, and the error. Keeps the memory. */
WGT_API void wgt_tape_reset(wgt_tape *tape);

/* The first error, and its message ("" if none), which lasts until the error is cleared. */
WGT_API wgt_status wgt_tape_status(const wgt_tape *tape);
WGT_API const char *wgt_tape_error(const wgt_tape *tape);

/* Fails the tape with a printf-style message, unless it has failed, and returns a failed value.
 * This is how layers and rules written outside the library report their own errors. */
WGT_API wgt_var wgt_fail(wgt_tape *tape, wgt_status status, const char *format, ...)
    WGT_PRINTF_(3, 4);

/* The name of the kernel set in use, the number of threads that a large op uses, and the
 * allocator, which lasts as long as the tape. "", 0 and NULL if there is no tape, or its options
 * were bad. */
WGT_API const char *wgt_tape_kernels(const wgt_tape *tape);
WGT_API int wgt_tape_threads(const wgt_tape *tape);
WGT_API const wgt_allocator *wgt_tape_allocator(const wgt_tape *tape);

/* wgt_rewind drops what was recorded since wgt_mark, and an error raised since. Older values and
 * their gradients stay. A mark serves any number of times, until a node from before it is dropped:
 * then it is WGT_ERROR_STALE. */
typedef struct wgt_position {
    uint64_t opaque[4];
} wgt_position;
WGT_API wgt_position wgt_mark(const wgt_tape *tape);
WGT_API wgt_status wgt_rewind(wgt_tape *tape, wgt_position mark);

/* Threads that tapes may share; one that finds the pool busy works alone. Results do not depend on
 * the number of threads. Uses `allocator` and `threads`. NULL for bad options or no memory. It is
 * freed after the tapes and plans that use it. */
WGT_API wgt_pool *wgt_pool_new(const wgt_options *options);
WGT_API void wgt_pool_free(wgt_pool *pool);

/* ---- Leaves ------------------------------------------------------------------------------ */

/* A leaf has one of three roles, to which WGT_BORROW may be added. */
enum {
    WGT_VARIABLE = 0, /* takes a gradient, if its type is a float */
    WGT_DATA = 1,     /* takes none, and changes between passes: a batch, a running mean */
    WGT_CONSTANT = 2, /* takes none, and is part of the formula */
    WGT_BORROW = 4    /* no copy: the caller keeps the array alive and unchanged while in use */
};

/* A float64 variable and a float64 constant of rank 0. */
WGT_API wgt_var wgt_scalar(wgt_tape *tape, double value);
WGT_API wgt_var wgt_constant(wgt_tape *tape, double value);

/* A leaf holding the row-major array `data`, of this type and shape. Sizes may be 0. */
WGT_API wgt_var wgt_tensor(wgt_tape *tape, wgt_type type, wgt_shape shape, const void *data,
                           unsigned role);

/* A constant with `value` in every element. */
WGT_API wgt_var wgt_full(wgt_tape *tape, wgt_type type, wgt_shape shape, double value);

/* The constant 0, 1, ... count - 1, shaped [count], as if cast from indices to `type`. */
WGT_API wgt_var wgt_arange(wgt_tape *tape, wgt_type type, int64_t count);

/* The constant identity matrix [n, n]. */
WGT_API wgt_var wgt_eye(wgt_tape *tape, wgt_type type, int64_t n);

/* ---- Reading values ---------------------------------------------------------------------- */

/* Type, shape and number of elements. A failed value is a float64 of rank 0. */
WGT_API wgt_type wgt_type_of(wgt_var x);
WGT_API wgt_shape wgt_shape_of(wgt_var x);
WGT_API size_t wgt_size(wgt_var x);

/* The only element of x, of any type. NaN, and an error, if it has another number of them. */
WGT_API double wgt_item(wgt_var x);

/* Copies x to `out` in row-major order, converted to `type` as by wgt_cast. `count` must be
 * wgt_size(x). A failed value fills `out` with NaN, or 0 for the integer types. */
WGT_API wgt_status wgt_read(wgt_var x, wgt_type type, void *out, size_t count);

/* A plan cannot replay what C code does with a number. So wgt_compile fails if, while the graph was
 * still being recorded, wgt_item, wgt_read or wgt_local_gradient read a value that depends on more
 * than constants, unless a rewind has gone back to before that read. The two calls below are
 * allowed. wgt_peek is wgt_item for a number that is only logged. wgt_branch tells whether the only
 * element of a condition is not 0, and records a guard, which fails a plan's run if that changes.
 * After an error they give NaN and false. */
WGT_API double wgt_peek(wgt_var x);
WGT_API bool wgt_branch(wgt_var condition);

/* Fails the tape with WGT_ERROR_VALUE if x holds an infinity or a NaN, and records a guard that
 * does the same to a plan's run. `what` names x in the message. */
WGT_API wgt_status wgt_require_finite(wgt_var x, const char *what);

/* ---- Computing later --------------------------------------------------------------------- */
/* On a deferred tape, an op checks its operands and records its node, but computes nothing, unless
 * its operands are scalars that have values, or its result is a small constant. wgt_compile
 * needs no values. A read is a wgt_evaluate of one value. wgt_commit computes the assignments, each
 * op that can fail, and the latest value that was differentiated. wgt_backward and the drawings
 * compute and keep all that they need, and under check_finite nothing is deferred.
 *
 * A borrowed array must stay unchanged until what depends on it is dropped. To compute a value
 * after one of its parameters was overwritten is WGT_ERROR_STALE. A value or an error belongs to
 * its node, and survives a rewind that keeps the node. */

/* Computes values of one tape and keeps them. The values in between take memory only while they are
 * needed, as in a plan. A value that is there already costs nothing. */
WGT_API wgt_status wgt_evaluate(const wgt_var *values, size_t count);

/* On an ordinary tape, large ops between these two calls are deferred. Closing computes the results
 * and each op that can fail, and keeps no other value. On any tape, a large value that is assigned
 * in between may go straight into its parameter at the commit, and is then stale. The calls nest,
 * and only the outermost computes. wgt_gradients, wgt_vjp and the optimizers use them. Closing
 * without opening is WGT_ERROR_ARGUMENT. */
WGT_API wgt_status wgt_defer_open(wgt_tape *tape);
WGT_API wgt_status wgt_defer_close(wgt_tape *tape, const wgt_var *results, size_t count);

/* ---- Derivatives ------------------------------------------------------------------------- */

/* Sweeps back from y, a float of one element, and replaces the gradients of the last sweep. */
WGT_API wgt_status wgt_backward(wgt_var y);

/* The same from any y, with an upstream gradient of y's type and shape. */
WGT_API wgt_status wgt_backward_from(wgt_var y, wgt_var upstream);

/* The last sweep's gradient at x, shaped like x; zeros if y does not depend on x. An x that takes
 * no gradient, or has had no sweep since it was recorded, is WGT_ERROR_ARGUMENT. The result adds no
 * node, can be read and used in ops, and goes stale at the next sweep. Differentiating through it
 * is WGT_ERROR_UNSUPPORTED: use wgt_gradients, or wgt_stop_gradient to keep it as a plain value. */
WGT_API wgt_var wgt_grad(wgt_var x);

/* The calls below record their results, which can therefore be differentiated again. They leave
 * wgt_grad alone. The xs are any float nodes, constants and inner nodes too. To differentiate with
 * respect to one use of x and hold its other uses constant, make that use a wgt_copy(x). `out` may
 * not overlap the other arrays. It gets `count` values, each shaped like its x, and zeros where y
 * does not depend on x. After an error it holds failed values. If an x is a parameter, and y
 * depends on a value that the parameter had before, that is WGT_ERROR_STALE. */

/* out[i] = dy/dxs[i], for a y of one element. */
WGT_API wgt_status wgt_gradients(wgt_var y, const wgt_var *xs, size_t count, wgt_var *out);

/* out[i] = upstream . dy/dxs[i], for an upstream of y's type and shape. */
WGT_API wgt_status wgt_vjp(wgt_var y, wgt_var upstream, const wgt_var *xs, size_t count,
                           wgt_var *out);

/* The sum of dy/dxs[i] . tangents[i], shaped like y. Each tangent is shaped like its x. */
WGT_API wgt_var wgt_jvp(wgt_var y, const wgt_var *xs, const wgt_var *tangents, size_t count);

/* out = the Hessian of y, which has one element, times the tangents. */
WGT_API wgt_status wgt_hvp(wgt_var y, const wgt_var *xs, const wgt_var *tangents, size_t count,
                           wgt_var *out);

/* Dense matrices [wgt_size(y), n] and [n, n], where n counts the elements of all the xs, in
 * order. The xs have one type, and for the Hessian y has one element. */
WGT_API wgt_var wgt_jacobian(wgt_var y, const wgt_var *xs, size_t count);
WGT_API wgt_var wgt_hessian(wgt_var y, const wgt_var *xs, size_t count);

/* The same matrices as lists of entries, in row-major order. The lists have every entry that can be
 * nonzero, whatever the variables, data and parameters are, so they hold for each run of a plan.
 * `values` is like any derivative. The other three are constant vectors of indices. */
typedef struct wgt_sparse {
    wgt_var values, rows, cols; /* triplets */
    wgt_var row_starts;         /* row i has the entries from row_starts[i] up to the next */
    int64_t sweeps;             /* how many it takes; one gives many rows or columns */
} wgt_sparse;
WGT_API wgt_sparse wgt_sparse_jacobian(wgt_var y, const wgt_var *xs, size_t count);

/* A triangle includes the diagonal. */
typedef enum wgt_part { WGT_WHOLE, WGT_LOWER_PART, WGT_UPPER_PART } wgt_part;
WGT_API wgt_sparse wgt_sparse_hessian(wgt_var y, const wgt_var *xs, size_t count, wgt_part part);

/* False if this result of wgt_grad, wgt_gradients or wgt_vjp is zeros because no path of ops passes
 * a gradient from y back to its x. It stays false as such zeros are copied, cast, scaled, clamped
 * or added to each other. True for any other value. */
WGT_API bool wgt_is_reached(wgt_var gradient);

/* A subgraph, as a callback: records a result on `tape` from `inputs`, an array that is valid only
 * during the call. */
typedef wgt_var (*wgt_function)(void *user, wgt_tape *tape, const wgt_var *inputs);

/* f(inputs), without keeping f's inner values: a sweep or a plan computes them again. f may be
 * called again by each sweep and by wgt_compile, so `user` must outlive the result. It records on
 * the tape that it is given, and gets every value through its one or more inputs, or from wgt_param
 * and layers. What it assigns is assigned once. A second call that gives another result is
 * WGT_ERROR_VALUE, and nesting more than 128 deep WGT_ERROR_MEMORY. */
WGT_API wgt_var wgt_checkpoint(wgt_function f, void *user, const wgt_var *inputs, size_t count);

/* Compares wgt_backward_from on f, under a random upstream gradient, with finite differences, for
 * each element of each input that takes a gradient, and of each variable that f gets from wgt_param
 * or a layer; those must be float64. A difference above tolerance * |gradient|, and above the error
 * of the finite differences themselves, fails the tape with WGT_ERROR_VALUE, naming the element.
 * 1e-6 suits most functions. With nothing to check, it is WGT_ERROR_ARGUMENT. Adds no node, changes
 * no parameter, and drops the gradients of the last sweep. */
WGT_API wgt_status wgt_check_gradients(wgt_function f, void *user, const wgt_var *inputs,
                                       size_t count, double tolerance);

/* ---- Loops and batches ------------------------------------------------------------------- */
/* The function of wgt_scan or wgt_vmap is called once, during that call, to record its ops. It may
 * use any value of the tape, and parameters and layers. What it records is dropped afterwards, so
 * values leave it only as its results. It cannot read a value that differs between steps or
 * samples, with wgt_branch or otherwise, and it cannot assign: both are WGT_ERROR_UNSUPPORTED. A
 * derivative inside it holds its own inputs constant. Nesting more than 128 deep, with checkpoints
 * and equations, is WGT_ERROR_MEMORY. After an error, the results are failed values. */

/* One step of a loop. The body replaces each state with its next value, of the same type and shape,
 * and sets each of the ys. If it sets `stop`, to one element of any type, the loop ends after the
 * first step at which that is not 0. */
typedef struct wgt_scan_step {
    wgt_tape *tape;
    wgt_var *state;
    const wgt_var *xs; /* this step's row of each */
    wgt_var *ys;
    wgt_var stop;
} wgt_scan_step;
typedef void (*wgt_scan_body)(void *user, wgt_scan_step *step);

typedef struct wgt_scan_options {
    size_t size;       /* sizeof(wgt_scan_options) */
    const wgt_var *xs; /* each is [steps, ...] */
    size_t x_count;
    wgt_var *ys; /* each becomes [steps, ...], with zeros in the rows after a stop */
    size_t y_count;
    wgt_var *steps_taken; /* if not NULL, it gets their number, as an index of rank 0 */
    int64_t may_run_out;  /* nonzero: a loop with a `stop` may take all its steps without stopping;
                             by default that is WGT_ERROR_VALUE */
    int64_t save_memory; /* nonzero: a derivative keeps the values of about 2 sqrt(steps) steps, and
                            not of all, at the cost of running the loop once more */
} wgt_scan_options;

/* Runs `body` for 0 or more steps, from the `count` values in `state`, and leaves the last ones
 * there. Recording and compiling cost the same for any number of steps. `options` may be NULL. */
WGT_API wgt_status wgt_scan(wgt_tape *tape, wgt_scan_body body, void *user, int64_t steps,
                            wgt_var *state, size_t count, const wgt_scan_options *options);

/* A function of one sample: it sets each of the ys. */
typedef void (*wgt_vmap_function)(void *user, wgt_tape *tape, const wgt_var *xs, wgt_var *ys);

/* Applies f to each sample of one or more xs, whose first axes have one size and number the
 * samples. Each of the ys gets that axis too. The ops run on the whole batch at once, but for a
 * few, such as a solve in a loop that stops, which take one sample after another. */
WGT_API wgt_status wgt_vmap(wgt_vmap_function f, void *user, const wgt_var *xs, size_t x_count,
                            wgt_var *ys, size_t y_count);

/* ---- Equations --------------------------------------------------------------------------- */
/* These differentiate a solution by the implicit function theorem, and not through the steps that
 * found it. The function has one input, a float, and its result has that input's type and shape. It
 * is called a few times, all during the call, under the rules of wgt_scan's body. The solution has
 * derivatives of any order by every value of the tape that the function uses. */

typedef struct wgt_root_options {
    size_t size;      /* sizeof(wgt_root_options) */
    double tolerance; /* how far each element may be from the root, as a share of 1 + |x|; default
                         1e-6, and 1e-3 in float32 */
    int64_t positive_definite; /* nonzero: df/dx is, so a derivative can use conjugate gradients,
                                     and needs no dense matrix */
} wgt_root_options;

/* `solution`, which any solver has found, as the x with f(x) = 0. If f and its slope show that
 * it is further off than the tolerance, that is WGT_ERROR_VALUE, and so is a derivative where df/dx
 * is singular. `options` may be NULL. */
WGT_API wgt_var wgt_root(wgt_function f, void *user, wgt_var solution,
                         const wgt_root_options *options);

typedef struct wgt_cg_options {
    size_t size;            /* sizeof(wgt_cg_options) */
    double tolerance;       /* of |b - apply(x)| / |b|; default 1e-12, and 1e-6 in float32 */
    int64_t max_iterations; /* default: 10 for each element, and 10 more */
    const wgt_var *guess;   /* where to start; default: zeros */
} wgt_cg_options;

/* The x with apply(x) = b, for a linear, symmetric and positive definite `apply`. If the iterations
 * do not converge, that is WGT_ERROR_VALUE. `options` may be NULL. */
WGT_API wgt_var wgt_conjugate_gradients(wgt_function apply, void *user, wgt_var b,
                                        const wgt_cg_options *options);

/* ---- Elementwise ops --------------------------------------------------------------------- */
/* Operands are floats, and broadcast to the result's shape. Outside its domain an op gives NaN or
 * an infinity, which is no error. Ops marked [i] also take indices; one of 2^53 or more in size is
 * WGT_ERROR_VALUE. */

WGT_API wgt_var wgt_add(wgt_var a, wgt_var b);   /* a + b [i] */
WGT_API wgt_var wgt_sub(wgt_var a, wgt_var b);   /* a - b [i] */
WGT_API wgt_var wgt_mul(wgt_var a, wgt_var b);   /* a b [i] */
WGT_API wgt_var wgt_div(wgt_var a, wgt_var b);   /* a / b */
WGT_API wgt_var wgt_pow(wgt_var a, wgt_var b);   /* a^b, with 0^0 = 1 */
WGT_API wgt_var wgt_max(wgt_var a, wgt_var b);   /* the larger; a tie shares the gradient [i] */
WGT_API wgt_var wgt_min(wgt_var a, wgt_var b);   /* the smaller; likewise [i] */
WGT_API wgt_var wgt_atan2(wgt_var a, wgt_var b); /* the angle of the point (b, a) */
WGT_API wgt_var wgt_hypot(wgt_var a, wgt_var b); /* sqrt(a^2 + b^2), with slope 0 at the origin */
WGT_API wgt_var wgt_xlogy(wgt_var a, wgt_var b); /* a log b, but 0 where a is 0 and b no NaN */

/* log(exp a + exp b) */
WGT_API wgt_var wgt_logaddexp(wgt_var a, wgt_var b);

/* Python's a // b and a % b: the quotient is rounded down, and the rest has the sign of b. To
 * divide an index by 0 is WGT_ERROR_VALUE. [i] */
WGT_API wgt_var wgt_floor_div(wgt_var a, wgt_var b);
WGT_API wgt_var wgt_mod(wgt_var a, wgt_var b);

/* a times a constant. With indices, the factor must be whole. [i] */
WGT_API wgt_var wgt_scale(wgt_var a, double factor);

WGT_API wgt_var wgt_copy(wgt_var a);          /* a, as a node of its own [i] */
WGT_API wgt_var wgt_stop_gradient(wgt_var a); /* a, but no gradient passes [i] */
WGT_API wgt_var wgt_neg(wgt_var a);           /* -a [i] */
WGT_API wgt_var wgt_abs(wgt_var a);           /* |a|, with slope 0 at 0 [i] */
WGT_API wgt_var wgt_square(wgt_var a);        /* a^2 [i] */
WGT_API wgt_var wgt_reciprocal(wgt_var a);    /* 1 / a */
WGT_API wgt_var wgt_sqrt(wgt_var a);
WGT_API wgt_var wgt_exp(wgt_var a);
WGT_API wgt_var wgt_expm1(wgt_var a); /* exp(a) - 1 */
WGT_API wgt_var wgt_log(wgt_var a);
WGT_API wgt_var wgt_log1p(wgt_var a); /* log(1 + a) */
WGT_API wgt_var wgt_sin(wgt_var a);
WGT_API wgt_var wgt_cos(wgt_var a);
WGT_API wgt_var wgt_tan(wgt_var a);
WGT_API wgt_var wgt_asin(wgt_var a);
WGT_API wgt_var wgt_acos(wgt_var a);
WGT_API wgt_var wgt_atan(wgt_var a);
WGT_API wgt_var wgt_sinh(wgt_var a);
WGT_API wgt_var wgt_cosh(wgt_var a);
WGT_API wgt_var wgt_asinh(wgt_var a);
WGT_API wgt_var wgt_acosh(wgt_var a);
WGT_API wgt_var wgt_atanh(wgt_var a);

WGT_API wgt_var wgt_erf(wgt_var a);
WGT_API wgt_var wgt_erfc(wgt_var a);     /* 1 - erf a */
WGT_API wgt_var wgt_lgamma(wgt_var a);   /* log |Gamma(a)| */
WGT_API wgt_var wgt_digamma(wgt_var a);  /* its slope, whose own derivatives are the polygammas */
WGT_API wgt_var wgt_log_ndtr(wgt_var a); /* log Phi(a), for the normal distribution function Phi */
WGT_API wgt_var wgt_ndtri(wgt_var a);    /* the inverse of Phi */

/* No gradient passes. [i] */
WGT_API wgt_var wgt_floor(wgt_var a);
WGT_API wgt_var wgt_round(wgt_var a); /* halves go away from 0, as in C */
WGT_API wgt_var wgt_sign(wgt_var a);  /* -1, 0 or 1 */

WGT_API wgt_var wgt_sigmoid(wgt_var a); /* 1 / (1 + exp(-a)) */
WGT_API wgt_var wgt_tanh(wgt_var a);
WGT_API wgt_var wgt_relu(wgt_var a);                      /* max(a, 0), with slope 0 at 0 */
WGT_API wgt_var wgt_leaky_relu(wgt_var a, wgt_var slope); /* a if a > 0, else slope a */
WGT_API wgt_var wgt_hardshrink(wgt_var a, wgt_var limit); /* 0 if |a| <= limit, else a */
WGT_API wgt_var wgt_softplus(wgt_var a);                  /* log(1 + exp(a)) */
WGT_API wgt_var wgt_silu(wgt_var a);                      /* a sigmoid(a) */
WGT_API wgt_var wgt_gelu(wgt_var a);                      /* a (1 + erf(a / sqrt 2)) / 2 */

/* gelu's tanh form, which GPT-2 uses: a (1 + tanh(sqrt(2 / pi) (a + 0.044715 a^3))) / 2. */
WGT_API wgt_var wgt_gelu_tanh(wgt_var a);

/* 1 or 0, in the operands' type. No gradient passes. [i] */
WGT_API wgt_var wgt_less(wgt_var a, wgt_var b);
WGT_API wgt_var wgt_less_equal(wgt_var a, wgt_var b);
WGT_API wgt_var wgt_greater(wgt_var a, wgt_var b);
WGT_API wgt_var wgt_greater_equal(wgt_var a, wgt_var b);
WGT_API wgt_var wgt_equal(wgt_var a, wgt_var b);
WGT_API wgt_var wgt_not_equal(wgt_var a, wgt_var b);

/* a where the condition, of any type, is not 0, and b elsewhere. The branch not taken may be NaN:
 * it reaches neither the value nor the gradient. [i] */
WGT_API wgt_var wgt_where(wgt_var condition, wgt_var a, wgt_var b);

/* min(max(a, low), high), with slope 1 at the bounds. [i] */
WGT_API wgt_var wgt_clamp(wgt_var a, wgt_var low, wgt_var high);

/* Any type to any other. To an integer type it rounds toward 0 and saturates, and NaN gives 0. */
WGT_API wgt_var wgt_cast(wgt_var a, wgt_type type);

/* ---- Ops over axes ----------------------------------------------------------------------- */
/* These take floats. A reduction's result lacks the axes, or has them at size 1; none may be named
 * twice. Over no elements a sum is 0, a product 1, a mean NaN, and a max, min or argmax is
 * WGT_ERROR_SHAPE. wgt_sum and wgt_cumsum also take indices, whose sizes add up to below 2^53. */

WGT_API wgt_var wgt_sum(wgt_var x, wgt_axes axes);
WGT_API wgt_var wgt_mean(wgt_var x, wgt_axes axes);
WGT_API wgt_var wgt_product(wgt_var x, wgt_axes axes);
WGT_API wgt_var wgt_max_over(wgt_var x, wgt_axes axes);  /* ties share the gradient evenly */
WGT_API wgt_var wgt_min_over(wgt_var x, wgt_axes axes);  /* likewise */
WGT_API wgt_var wgt_norm(wgt_var x, wgt_axes axes);      /* sqrt(sum x^2), with slope 0 at 0 */
WGT_API wgt_var wgt_logsumexp(wgt_var x, wgt_axes axes); /* log(sum exp x) */

/* sum((x - mean)^2) / (n - correction): 0 for the population, 1 for a sample; not negative. */
WGT_API wgt_var wgt_variance(wgt_var x, wgt_axes axes, int correction);

/* Its square root, with slope 0 where that is 0. */
WGT_API wgt_var wgt_std(wgt_var x, wgt_axes axes, int correction);

/* The index of the first NaN, or else of the first largest element. The axis is removed. */
WGT_API wgt_var wgt_argmax(wgt_var x, int axis);

/* These keep x's shape. */
WGT_API wgt_var wgt_softmax(wgt_var x, int axis);     /* exp x / sum exp x; 0 if all are -inf */
WGT_API wgt_var wgt_log_softmax(wgt_var x, int axis); /* x - logsumexp x */
WGT_API wgt_var wgt_cumsum(wgt_var x, int axis);      /* running sums, inclusive */
WGT_API wgt_var wgt_cumprod(wgt_var x, int axis);     /* running products, likewise */

/* (x - mean) / sqrt(variance + epsilon), in x's shape, for an epsilon of 0 or more. Gain and bias
 * are a mul and an add. */
WGT_API wgt_var wgt_layer_norm(wgt_var x, wgt_axes axes, double epsilon);

/* x / sqrt(mean(x^2) + epsilon), likewise. */
WGT_API wgt_var wgt_rms_norm(wgt_var x, wgt_axes axes, double epsilon);

/* wgt_layer_norm of each sample of x [batch, ..., channels], in each of `groups` equal runs of
 * channels. */
WGT_API wgt_var wgt_group_norm(wgt_var x, int64_t groups, double epsilon);

/* ---- Shapes ------------------------------------------------------------------------------ */
/* These take any type. The first seven are views, which copy nothing, except for a reshape that the
 * layout does not allow. */

WGT_API wgt_var wgt_reshape(wgt_var x, wgt_shape shape);   /* one size may be -1: what is left */
WGT_API wgt_var wgt_transpose(wgt_var x);                  /* swaps the last two axes */
WGT_API wgt_var wgt_permute(wgt_var x, wgt_axes order);    /* axis i is x's order.axis[i] */
WGT_API wgt_var wgt_broadcast(wgt_var x, wgt_shape shape); /* repeats axes of size 1, or new ones */

/* Python's x[start:stop:step] along an axis: negative bounds count from the end, and bounds past
 * either end are clipped, so INT64_MAX and INT64_MIN stand for "to the end". The step is not 0. */
WGT_API wgt_var wgt_slice(wgt_var x, int axis, int64_t start, int64_t stop, int64_t step);

/* wgt_select is x at `index` along an axis, which is removed: a matrix's row, say. wgt_at is
 * element `index` in row-major order, with rank 0. A negative index counts from the end, and one
 * out of range is WGT_ERROR_VALUE. */
WGT_API wgt_var wgt_select(wgt_var x, int axis, int64_t index);
WGT_API wgt_var wgt_at(wgt_var x, int64_t index);

/* One or more values joined along an axis that they have, or along a new one. Their other sizes
 * agree. With none, there is no tape to fail, and the result is a failed value of no tape. */
WGT_API wgt_var wgt_concat(const wgt_var *xs, size_t count, int axis);
WGT_API wgt_var wgt_stack(const wgt_var *xs, size_t count, int axis);

/* x with `before` and `after` copies of `value` at the two ends of an axis; 0 or more of each. */
WGT_API wgt_var wgt_pad(wgt_var x, int axis, int64_t before, int64_t after, double value);

/* NumPy's take: the axis is replaced by the shape of `indices`, which have type WGT_INDEX. One
 * outside [0, size) is WGT_ERROR_VALUE. Here, and for a label or a seed, a whole number of rank 0
 * that ops computed from constants alone may have any type. */
WGT_API wgt_var wgt_gather(wgt_var x, int axis, wgt_var indices);

/* x, a float, plus `values` added at `indices`; repeated indices add up. `values` is shaped like
 * wgt_gather(x, axis, indices), and the indices are checked in the same way. */
WGT_API wgt_var wgt_scatter_add(wgt_var x, int axis, wgt_var indices, wgt_var values);

/* x with `values` in place of what it has at `indices`, as PyTorch's index_copy. The operands are
 * those of wgt_scatter_add, but x and `values` may have any one type. Of repeated indices, the last
 * one counts. */
WGT_API wgt_var wgt_scatter(wgt_var x, int axis, wgt_var indices, wgt_var values);

/* NumPy's take_along_axis: each line of x along the axis, at that line's own `indices`. Those have
 * x's rank, broadcast against its other axes, and are checked as for wgt_gather. */
WGT_API wgt_var wgt_take_along_axis(wgt_var x, int axis, wgt_var indices);

/* The elements x[..., i, i + offset] of a batch of matrices; and the square matrices that have the
 * last axis of x on their diagonal, and zeros elsewhere. */
WGT_API wgt_var wgt_diagonal(wgt_var x, int64_t offset);
WGT_API wgt_var wgt_diagonal_matrix(wgt_var x);

/* ---- Order ------------------------------------------------------------------------------- */
/* The first three take any type. Equal elements keep their order, and NaN counts as the largest. */

typedef enum wgt_order { WGT_ASCENDING, WGT_DESCENDING } wgt_order;
WGT_API wgt_var wgt_sort(wgt_var x, int axis, wgt_order order);
WGT_API wgt_var wgt_argsort(wgt_var x, int axis, wgt_order order); /* the indices that sort x */

/* The k largest along the axis, largest first. `indices`, if not NULL, gets their positions. */
WGT_API wgt_var wgt_top_k(wgt_var x, int axis, int64_t k, wgt_var *indices);

/* Linear interpolation at each x, in a table of two or more `points` and as many `values`, both
 * vectors. Outside the table it gives the value at the nearer end. Points that do not increase are
 * WGT_ERROR_VALUE. At a point, the slope is that to its right, or at the last one to its left. */
WGT_API wgt_var wgt_interp(wgt_var x, wgt_var points, wgt_var values);

/* ---- Linear algebra ---------------------------------------------------------------------- */
/* These take floats. The last two axes are the matrix; the others are a batch, and broadcast. */

/* [..., m, k] x [..., k, n] -> [..., m, n]. A vector is a row on the left and a column on the
 * right, as in NumPy. Transposed and sliced views are read without a copy. */
WGT_API wgt_var wgt_matmul(wgt_var a, wgt_var b);

/* NumPy's einsum, such as "bij,bjk->bik", on 1 to 64 operands. Only the axes of "..." broadcast. A
 * bad formula is WGT_ERROR_ARGUMENT. */
WGT_API wgt_var wgt_einsum(const char *formula, const wgt_var *xs, size_t count);

/* a, with zeros above or below the diagonal of the elements [i, i + offset]. */
WGT_API wgt_var wgt_tril(wgt_var a, int64_t offset);
WGT_API wgt_var wgt_triu(wgt_var a, int64_t offset);

/* The lower triangular L with L L^T = (a + a^T) / 2, both [..., n, n]. WGT_ERROR_VALUE unless that
 * is positive definite by more than rounding, and each |a_ij - a_ji| is at most sqrt(a_ii a_jj) /
 * 1000. */
WGT_API wgt_var wgt_cholesky(wgt_var a);

/* The x with a x = b, for a [..., n, n] and b [..., n, k] or [n]. Only the named triangle of a is
 * read. A 0 on its diagonal is WGT_ERROR_VALUE. */
typedef enum wgt_triangle { WGT_LOWER, WGT_UPPER } wgt_triangle;
WGT_API wgt_var wgt_solve_triangular(wgt_var a, wgt_var b, wgt_triangle triangle);

/* In the calls below, an infinity or a NaN in a is WGT_ERROR_VALUE. In the first three, so is a
 * pivot that is lost in rounding, as in a singular matrix. Their pointers may be NULL. */

/* The x with a x = b, for a [..., n, n] and b [..., n, k] or [n]; and the inverse of a. */
WGT_API wgt_var wgt_solve(wgt_var a, wgt_var b);
WGT_API wgt_var wgt_inverse(wgt_var a);

/* log |det a|, with the determinant's sign in *sign. Without `sign` it is log det a, which is NaN
 * for a negative determinant. */
WGT_API wgt_var wgt_logdet(wgt_var a, wgt_var *sign);

/* The Q of a = Q R, for a [..., m, n]. With k = min(m, n), Q is [..., m, k] with orthonormal
 * columns, and *r is [..., k, n], upper triangular. If the first k columns of a are independent,
 * its diagonal is positive. Otherwise a derivative is WGT_ERROR_VALUE. */
WGT_API wgt_var wgt_qr(wgt_var a, wgt_var *r);

/* The eigenvalues [..., n] of (a + a^T) / 2, ascending. Each |a_ij - a_ji| must be at most a
 * thousandth of the largest element. *vectors gets the unit eigenvectors as columns, each with its
 * largest element positive. Those of a repeated eigenvalue have no finite gradient, and it has no
 * finite second derivative. */
WGT_API wgt_var wgt_eigh(wgt_var a, wgt_var *vectors);

/* ---- Attention --------------------------------------------------------------------------- */

/* `visible` and `bias` have as many axes as the scores, which are [..., queries, keys], and may
 * have a size of 1 on any of them. Their types differ, so neither can be taken for the other. */
typedef struct wgt_attention_options {
    size_t size;             /* sizeof(wgt_attention_options) */
    const wgt_var *visible;  /* indices or bytes: a query sees a key only where this is not 0 */
    const wgt_var *bias;     /* floats that are added to the scores; -infinity hides a key */
    const wgt_var *position; /* with `causal`: an index of rank 0; default 0, if there are as many
                                queries as keys, and otherwise it must be given */
    double scale;            /* multiplies q k^T; default 1 / sqrt(width) */
    int64_t causal;          /* nonzero: query i sees only the keys up to position + i */
} wgt_attention_options;

/* softmax(scale q k^T + bias) v, as PyTorch's scaled_dot_product_attention. The operands are floats
 * of one rank: q [..., queries, width], k [..., keys, width] and v [..., keys, outputs]. The axes
 * before those, such as batch and heads, broadcast. A query that sees no key gives zeros. */
WGT_API wgt_var wgt_attention(wgt_var q, wgt_var k, wgt_var v,
                              const wgt_attention_options *options);

/* ---- Images ------------------------------------------------------------------------------ */
/* Images are floats [batch, height, width, channels]. A window gives a result at each position
 * where it fits within the padded image, and there must be one: a side of n becomes
 * (n + 2 padding - dilation (taps - 1) - 1) / stride + 1, rounded down. Its options are by height
 * and then width, at most 2^24. A stride or dilation for the height alone, as in {2}, is
 * WGT_ERROR_ARGUMENT, unless it is also the width's default. */

typedef struct wgt_window {
    size_t size;               /* sizeof(wgt_window) */
    int64_t stride[2];         /* default: 1 for a convolution, the window's size for pooling */
    int64_t padding[2];        /* on each side: zeros, or for a maximum -infinity */
    int64_t dilation[2];       /* the distance between the window's taps; default: 1 */
    int64_t output_padding[2]; /* for a transposed convolution only: added at the end of a side */
} wgt_window;

/* Cross-correlation with a weight [filters, channels / groups, height, width], whose second size
 * thus sets the groups. The result has a channel for each filter. A bias is an add. */
WGT_API wgt_var wgt_conv2d(wgt_var x, wgt_var weight, const wgt_window *window);

/* The transpose of wgt_conv2d with the same window, for a weight [channels, filters / groups,
 * height, width]. A side of n becomes (n - 1) stride - 2 padding + dilation (taps - 1) + 1 +
 * output_padding, which must be positive. The output padding is below the stride or dilation. */
WGT_API wgt_var wgt_conv_transpose2d(wgt_var x, wgt_var weight, int64_t groups,
                                     const wgt_window *window);

/* The same two along one axis: x is [batch, length, channels], and the weight has no height. Each
 * option of the window has one number, as in {2}; a second is WGT_ERROR_ARGUMENT. */
WGT_API wgt_var wgt_conv1d(wgt_var x, wgt_var weight, const wgt_window *window);
WGT_API wgt_var wgt_conv_transpose1d(wgt_var x, wgt_var weight, int64_t groups,
                                     const wgt_window *window);

/* The images at this height and width, as PyTorch's Upsample with a `size` and its default of
 * align_corners=False. Where a side goes from n to m, pixel i is the old pixel floor(i n / m), or
 * for WGT_BILINEAR the blend at (i + 1/2) n / m - 1/2. A side may also shrink, but not to 0. */
typedef enum wgt_interpolation { WGT_NEAREST, WGT_BILINEAR } wgt_interpolation;
WGT_API wgt_var wgt_upsample2d(wgt_var x, int64_t height, int64_t width, wgt_interpolation mode);

/* Each channel's maximum or mean in a window of this height and width. Ties for the maximum share
 * its gradient. An average counts the padding. */
WGT_API wgt_var wgt_max_pool2d(wgt_var x, int64_t height, int64_t width, const wgt_window *window);
WGT_API wgt_var wgt_avg_pool2d(wgt_var x, int64_t height, int64_t width, const wgt_window *window);

/* (x - mean) / sqrt(variance + epsilon) scale + shift, for x [batch, ..., channels], by the mean
 * and the uncorrected variance of each channel in this batch. Those are stored through the pointers
 * that are not NULL. All four are [channels], the result is shaped like x, and epsilon is 0 or
 * more. */
WGT_API wgt_var wgt_batch_norm(wgt_var x, wgt_var scale, wgt_var shift, double epsilon,
                               wgt_var *mean, wgt_var *variance);

/* ---- Losses ------------------------------------------------------------------------------ */
/* Each is a mean, of rank 0, and none broadcasts. Scores are floats [..., classes]. Labels are
 * indices, shaped like the scores without their last axis; one outside [0, classes) is
 * WGT_ERROR_VALUE. */

typedef struct wgt_cross_entropy_options {
    size_t size;      /* sizeof(wgt_cross_entropy_options) */
    double smoothing; /* this share of each target, 0 to 1, is spread over all the classes */
    int64_t ignored;  /* samples of this label count for nothing; with none left, the loss is 0 */
    int64_t has_ignored; /* nonzero: `ignored` applies even if it is 0 */
} wgt_cross_entropy_options;

/* -sum(target log softmax(scores)). The target is labels, or a distribution shaped like the
 * scores, over two or more classes. `options` may be NULL. */
WGT_API wgt_var wgt_cross_entropy(wgt_var scores, wgt_var target,
                                  const wgt_cross_entropy_options *options);

/* The sum over the wrong classes j of relu(scores[j] - scores[label] + 1). */
WGT_API wgt_var wgt_svm_loss(wgt_var scores, wgt_var labels);

/* (prediction - target)^2, for floats of one shape. */
WGT_API wgt_var wgt_squared_error(wgt_var prediction, wgt_var target);

/* Binary cross-entropy, from logits and not probabilities, for floats of one shape:
 * -target log sigmoid(logits) - (1 - target) log sigmoid(-logits). */
WGT_API wgt_var wgt_sigmoid_cross_entropy(wgt_var logits, wgt_var target);

/* ---- Random numbers ---------------------------------------------------------------------- */
/* A random number is a function of a seed, a stream and its index: there is no hidden state. */

/* 64 bits, for C's own use, such as a shuffle. Cannot fail. */
WGT_API uint64_t wgt_random_bits(uint64_t seed, uint64_t stream, uint64_t index);

/* Floats, uniform in [0, 1) or standard normal. The seed is an index value of any shape, such as
 * (run, step). Give each use of one seed a stream of its own. */
WGT_API wgt_var wgt_uniform(wgt_var seed, uint64_t stream, wgt_type type, wgt_shape shape);
WGT_API wgt_var wgt_normal(wgt_var seed, uint64_t stream, wgt_type type, wgt_shape shape);

/* Each element of x, a float, is 0 with probability `rate`, in [0, 1], and is otherwise divided by
 * 1 - rate. */
WGT_API wgt_var wgt_dropout(wgt_var x, double rate, wgt_var seed, uint64_t stream);

/* For each row of `logits`, which are floats [..., classes], an index that is drawn with the
 * probabilities softmax(logits). A row whose largest is not finite is WGT_ERROR_VALUE. */
WGT_API wgt_var wgt_categorical(wgt_var logits, wgt_var seed, uint64_t stream);

/* ---- Parameters -------------------------------------------------------------------------- */
/* A store holds named tensors that outlive tapes. Its errors do not stick: a call that fails
 * changes nothing, and leaves its message. A store outlives every use of its values: by an op, by a
 * sweep that reaches them, by wgt_grad of a view, by a commit or discard, by computing a pending
 * value, or by a drawing of their tape. */

/* An empty store, which uses `allocator`. NULL for bad options or no memory. */
WGT_API wgt_store *wgt_store_new(const wgt_options *options);
WGT_API void wgt_store_free(wgt_store *store);

/* The message of the last call on it that returned a status; "" if it succeeded. */
WGT_API const char *wgt_store_error(const wgt_store *store);

/* Adds a copy of `value`, from any tape, under a new name, as a WGT_VARIABLE or as WGT_DATA. A
 * name in use is WGT_ERROR_ARGUMENT, and a failed value gives its tape's error. */
WGT_API wgt_status wgt_store_add(wgt_store *store, const char *name, wgt_var value, unsigned role);

/* Adds `count` tensors, all or none, with no copy: `fill` writes the row-major elements of
 * entries[index] straight into the store's memory, `data`. It is called for each entry in order,
 * and must not use the store. If it returns a failure, so does this call. */
typedef struct wgt_store_entry {
    const char *name;
    wgt_type type;
    unsigned role;
    wgt_shape shape;
} wgt_store_entry;
typedef wgt_status (*wgt_fill_function)(void *user, size_t index, void *data);
WGT_API wgt_status wgt_store_add_filled(wgt_store *store, const wgt_store_entry *entries,
                                        size_t count, wgt_fill_function fill, void *user);

/* Overwrites a parameter at once, with a value of its type and shape. Plans see the new value at
 * their next run. An unknown name is WGT_ERROR_ARGUMENT. */
WGT_API wgt_status wgt_store_set(wgt_store *store, const char *name, wgt_var value);

/* Makes a parameter a WGT_VARIABLE or WGT_DATA, which optimizers leave alone: for a buffer in a
 * file from PyTorch, say. A change makes its leaves stale, and does not reach plans that exist. */
WGT_API wgt_status wgt_store_set_role(wgt_store *store, const char *name, unsigned role);

/* A sealed store holds a whole model, so a layer adds no weight to it unless it is told to. Loading
 * weights from a file seals a store. wgt_store_add works either way. */
WGT_API void wgt_store_seal(wgt_store *store, bool sealed);
WGT_API bool wgt_store_is_sealed(const wgt_store *store);

/* The names, in the order of their adding, owned by the store. NULL past the end. */
WGT_API size_t wgt_store_count(const wgt_store *store);
WGT_API const char *wgt_store_name(const wgt_store *store, size_t index);
WGT_API bool wgt_store_has(const wgt_store *store, const char *name);

/* The parameter as a leaf, without a copy: the same leaf until the parameter is overwritten. From
 * then on the old leaf and its views are stale, and so is a sweep that reaches them. An unknown
 * name is WGT_ERROR_ARGUMENT. */
WGT_API wgt_var wgt_param(wgt_tape *tape, wgt_store *store, const char *name);

/* wgt_assign records that a leaf from wgt_param is to take a value of its type and shape, once
 * per commit. wgt_commit carries out all the pending assignments or none: none on a failed
 * tape, and none, with WGT_ERROR_STALE, if a parameter was overwritten after its wgt_assign. */
WGT_API wgt_status wgt_assign(wgt_var parameter, wgt_var value);
WGT_API wgt_status wgt_commit(wgt_tape *tape);

/* Drops the pending assignments on purpose, also on a failed tape. Their values stay. */
WGT_API wgt_status wgt_discard(wgt_tape *tape);

/* For state that each forward pass updates, such as a count or a running mean. Assigns
 * keep * x + term to a leaf from wgt_param, and returns x: the value of the leaf's pending
 * assignment, or else its current value. So it may be called any number of times before a commit.
 * To catch a forgotten commit: after two passes in a row were dropped with no commit, compile or
 * wgt_discard, the third is WGT_ERROR_ARGUMENT. */
WGT_API wgt_var wgt_accumulate(wgt_var parameter, double keep, wgt_var term);

/* ---- Plans ------------------------------------------------------------------------------- */
/* A plan replays a recorded graph on new inputs, and allocates nothing as it runs. It outlives
 * its tape, but not the stores, pool and custom ops' `user` that the graph used. Its errors do not
 * stick. One thread at a time uses a plan. A NULL plan is one that failed to compile, and calls on
 * it are WGT_ERROR_ARGUMENT. */

typedef struct wgt_plan_options {
    size_t size;        /* sizeof(wgt_plan_options) */
    void *buffer;       /* where the plan is to live; default: memory from the tape's allocator */
    size_t buffer_size; /* at least the wgt_plan_size of the same graph */
    size_t budget;      /* the most bytes for wgt_plan_size, which the plan meets by computing cheap
                           values again; if it cannot, WGT_ERROR_MEMORY says what it needs; default:
                           no limit */
    int64_t precision;  /* a wgt_precision; default: the tape's */
} wgt_plan_options;

/* Compiles what the outputs, the guards and the pending assignments need, for the tape's kernels
 * and threads. Inputs are variables or data, and every other leaf must be a parameter or a
 * constant, which is frozen. On failure it fails the tape and returns NULL; on success the tape
 * keeps its nodes and assignments. A leaf that breaks this rule, a result of wgt_grad
 * and a read during recording (see wgt_peek) are WGT_ERROR_UNSUPPORTED. So are assignments that may
 * not be meant for this plan: those already compiled into a plan of another graph, and those of a
 * training step that was recorded before the outputs and does not involve them. A buffer that is
 * too small is WGT_ERROR_MEMORY. */
WGT_API wgt_plan *wgt_compile(wgt_tape *tape, const wgt_var *inputs, size_t input_count,
                              const wgt_var *outputs, size_t output_count,
                              const wgt_plan_options *options);

/* Stops the plan's own threads, and frees it, unless it lives in the caller's buffer. */
WGT_API void wgt_plan_free(wgt_plan *plan);

/* Binds an input to a row-major array of the recorded type and shape. The array is borrowed, not
 * copied: every later run reads it afresh. Every input must be bound, and one whose binding failed
 * must be bound again. */
WGT_API wgt_status wgt_plan_bind(wgt_plan *plan, size_t input, wgt_type type, wgt_shape shape,
                                 const void *data);

/* Computes the outputs from the inputs and the parameters as they are now, and then carries out
 * the assignments. It fails with WGT_ERROR_ARGUMENT for an unbound input, WGT_ERROR_BRANCH for a
 * guard, or WGT_ERROR_VALUE where an op would, and then changes no parameter. */
WGT_API wgt_status wgt_plan_run(wgt_plan *plan);

/* As wgt_item and wgt_read, for an output of the last run. Before the first run it is
 * WGT_ERROR_STALE, and after a failed one that run's error. */
WGT_API double wgt_plan_item(wgt_plan *plan, size_t output);
WGT_API wgt_status wgt_plan_read(wgt_plan *plan, size_t output, wgt_type type, void *out,
                                 size_t count);

/* The message of the last call that failed, or "" if a run has succeeded since. */
WGT_API const char *wgt_plan_error(const wgt_plan *plan);

/* The bytes that the plan takes, apart from its threads. */
WGT_API size_t wgt_plan_size(const wgt_plan *plan);

/* wgt_plan_print lists the steps, with each one's mean time over the runs since timing was
 * turned on, and says what the memory holds. The text is for people, and may change. A failed write
 * is WGT_ERROR_IO. */
WGT_API void wgt_plan_time_steps(wgt_plan *plan, bool on);
WGT_API wgt_status wgt_plan_print(wgt_plan *plan, FILE *stream);

typedef struct wgt_native_options {
    size_t size;          /* sizeof(wgt_native_options) */
    const char *compiler; /* the name or path of a program like GCC or Clang; default: "cc" */
} wgt_native_options;

/* Prints the plan's scalar code, loops and small steps as C, has the system's compiler compile that
 * in a private folder under $TMPDIR, and runs it from then on. The plan behaves as before, but for
 * rounding. Without a working compiler it is WGT_ERROR_UNSUPPORTED, and without that folder
 * WGT_ERROR_IO. After any error the plan is as it was. A second call does nothing. `options` may be
 * NULL. */
WGT_API wgt_status wgt_plan_make_native(wgt_plan *plan, const wgt_native_options *options);

typedef struct wgt_export_options {
    size_t size;               /* sizeof(wgt_export_options) */
    const char *parameters_of; /* the name of another export from the same store, whose parameters
                                  this one is to use; default: it has its own */
    const char *const *labels; /* strings to include as NAME_labels, such as the names of classes */
    size_t label_count;
    FILE *weights; /* a binary stream for the numbers of the parameters and constants, which
                      `int NAME_load(const char *path)` then reads; default: they are in the C */
} wgt_export_options;

/* Writes the plan as C99 that needs only libm and static memory, with the parameters as they are
 * now. It defines `int NAME_run(inputs..., outputs...)` on row-major arrays of the recorded types
 * and shapes, which returns 0 or the status of a failed run. `name` is a letter and up to 39 more
 * letters, digits or _, and starts every external name. `header` and `options` may be NULL. The
 * streams are flushed and left open. A custom op is WGT_ERROR_UNSUPPORTED, as are a plan in
 * bfloat16 and two parameters whose names are alike in C. After any error but WGT_ERROR_IO, nothing
 * has been written. Takes working memory from the plan's allocator. */
WGT_API wgt_status wgt_plan_export(wgt_plan *plan, const char *name, FILE *source, FILE *header,
                                   const wgt_export_options *options);

/* ---- Custom ops -------------------------------------------------------------------------- */

/* A contiguous row-major array, valid only during one callback. Inputs must not be written to. */
typedef struct wgt_array {
    wgt_type type;
    wgt_shape shape;
    void *data;
} wgt_array;

/* Callbacks that return a string return NULL, or the reason why they fail. Give `rule` or
 * `backward`: with neither, a gradient through the op is an error. */
typedef struct wgt_custom_op {
    size_t size;      /* sizeof(wgt_custom_op) */
    const char *name; /* at most 63 bytes */
    void *user;       /* passed to the callbacks; must outlive the node */

    /* Sets the output's type and shape, which start as the first input's, from the inputs' types
     * and shapes. Their `data` is NULL: a plan has one shape for all values. May be NULL. */
    const char *(*shape)(void *user, const wgt_array *inputs, size_t count, wgt_array *output);

    /* Fills output->data. */
    const char *(*forward)(void *user, const wgt_array *inputs, size_t count,
                           const wgt_array *output);

    /* The gradient rule: returns upstream times the local gradient of inputs[which]. It is written
     * in ops, so derivatives of any order work. */
    wgt_var (*rule)(void *user, const wgt_var *inputs, size_t count, wgt_var output,
                    wgt_var upstream, size_t which);

    /* The same on arrays, into gradient->data, which starts as zeros. It gives first derivatives
     * only: a second derivative, or wgt_jvp, is an error. */
    const char *(*backward)(void *user, const wgt_array *inputs, size_t count,
                            const wgt_array *output, const wgt_array *upstream, size_t which,
                            const wgt_array *gradient);
} wgt_custom_op;

/* Applies a custom op, which needs a name and `forward`, to one or more inputs of any types. A
 * reason from `shape` is WGT_ERROR_SHAPE, and one from another callback WGT_ERROR_VALUE. */
WGT_API wgt_var wgt_custom(const wgt_custom_op *op, const wgt_var *inputs, size_t count);

/* ---- Looking at a tape ------------------------------------------------------------------- */
/* None of these adds a node. A number that is out of range is WGT_ERROR_ARGUMENT. */

/* Gives x a name, for messages, pictures and exports, and returns x. A parameter keeps the name
 * that it has in its store. */
WGT_API wgt_var wgt_named(wgt_var x, const char *name);

/* Nodes are numbered from 0 in the order of recording, so inputs come before their users. */
WGT_API size_t wgt_node_count(const wgt_tape *tape);
WGT_API wgt_var wgt_node(wgt_tape *tape, size_t index);
WGT_API size_t wgt_node_index(wgt_var x); /* SIZE_MAX for a failed value */

/* The op ("mul"; "variable", "data", "constant" or "parameter" for a leaf) and the name, or "".
 * The strings last as long as the node and its name. Some ops record several simpler nodes. */
WGT_API const char *wgt_node_op(wgt_var x);
WGT_API const char *wgt_node_name(wgt_var x);

/* The store of a leaf from wgt_param, which may since have been freed; NULL for any other value. */
WGT_API wgt_store *wgt_node_store(wgt_var x);

/* The index of the first leaf from wgt_param at or after node `index`, or SIZE_MAX. It may skip a
 * leaf whose parameter has a later one. */
WGT_API size_t wgt_next_parameter(const wgt_tape *tape, size_t index);

/* The operands of x's op, of which a leaf has none. */
WGT_API size_t wgt_node_input_count(wgt_var x);
WGT_API wgt_var wgt_node_input(wgt_var x, size_t which);

/* Whether wgt_backward computes a gradient at x: whether x depends smoothly on a variable. */
WGT_API bool wgt_takes_gradient(wgt_var x);

/* The local gradient of one edge, from the op's own rule: the derivative of x's element `element`
 * with respect to each of the `count` elements of its input `which`. For a scalar op, element 0 and
 * count 1. */
WGT_API wgt_status wgt_local_gradient(wgt_var x, size_t which, size_t element, double *out,
                                      size_t count);

/* ---- Drawing a tape ---------------------------------------------------------------------- */

/* The nodes that are recorded between these two calls make one box in a drawing. Scopes nest, up
 * to 64 deep, and each layer opens one. A reset or rewind undoes both calls. Closing with no scope
 * open is WGT_ERROR_ARGUMENT. */
WGT_API wgt_status wgt_scope_open(wgt_tape *tape, const char *name);
WGT_API wgt_status wgt_scope_close(wgt_tape *tape);

/* These show the ops that were called, their values, and the last wgt_backward: each node's
 * gradient, and each edge's upstream times local gradient, for which they call the ops' rules
 * again. They add no node, work on a failed tape too, and return only an error of their own, such
 * as WGT_ERROR_IO. The stream is flushed and left open. The table and the DOT are for people, and
 * may change. */
WGT_API wgt_status wgt_write_table(wgt_tape *tape, FILE *stream); /* plain text */
WGT_API wgt_status wgt_write_dot(wgt_tape *tape, FILE *stream);   /* for Graphviz */
WGT_API wgt_status wgt_write_trace(wgt_tape *tape, FILE *stream); /* for `wengert view` */

/* The same for only what leads to y, such as a loss without its optimizer. */
typedef enum wgt_drawing { WGT_TABLE, WGT_DOT, WGT_TRACE } wgt_drawing;
WGT_API wgt_status wgt_write_part(wgt_var y, wgt_drawing drawing, FILE *stream);

#ifdef __cplusplus
}
#endif

#endif
