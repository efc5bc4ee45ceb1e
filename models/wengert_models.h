/* wengert: layers, rate schedules, optimizers and files. They follow the rules of wengert.h. All
 * but files are written in its ops, and report errors on the tape, so one call serves the eager
 * tape and a plan alike. */
#ifndef WENGERT_MODELS_H
#define WENGERT_MODELS_H

#include <wengert.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Stands for 0 in an option whose default is another number: epsilon, beta, momentum, gain. */
#define WGT_ZERO 1e-100

/* ---- Layers ------------------------------------------------------------------------------ */
/* A layer is a function, and a net is C code that calls some. The layer `name` keeps its tensors in
 * the store as "name.weight" and so on, named and laid out as in PyTorch's state_dict. In training
 * it adds those that are missing, at once and in its input's type. In evaluation they are an error,
 * and so they are in a store that was loaded from a file, unless `new_layers` is set.
 * Channels, or features, are the last axis, and inputs are floats. A tensor in the store whose
 * shape does not suit the call is WGT_ERROR_SHAPE. A tensor's name has at most 199 bytes. */

/* The initialization: weights are drawn from a normal distribution with the standard deviation
 * below, and biases are 0. */
typedef enum wgt_start {
    WGT_START_HE,     /* sqrt(2 / fan-in) */
    WGT_START_GLOROT, /* sqrt(2 / (fan-in + fan-out)) */
    WGT_START_NORMAL, /* 1 */
    WGT_START_ZEROS   /* 0 */
} wgt_start;

/* What the layers of a net share. To treat one layer differently, give it a changed copy. */
typedef struct wgt_nn {
    size_t size;      /* sizeof(wgt_nn) */
    wgt_store *store; /* the caller's */
    int training;     /* nonzero: train; zero: evaluate, where no layer adds or assigns */
    wgt_start start;
    double gain;        /* multiplies the initial standard deviation; default 1 */
    int64_t seed;       /* with a layer's name, decides its initial weights and dropout masks */
    int64_t new_layers; /* nonzero: training may add weights to a store that is sealed, or loaded */
} wgt_nn;

/* The keys and values of earlier positions, for decoding: see wgt_nn_cached_attention. */
typedef struct wgt_cache {
    size_t size;      /* sizeof(wgt_cache) */
    wgt_store *store; /* the caller's; one apart from the weights' keeps it out of their files */
    wgt_var position; /* of the first new token: an index of rank 0, and so an input of a plan */
    int64_t slots;    /* the most positions that it holds */
} wgt_cache;

/* It is WGT_ERROR_ARGUMENT to set an option that the layer does not take. */
typedef struct wgt_nn_options {
    size_t size;              /* sizeof(wgt_nn_options) */
    int no_bias;              /* any layer with biases but batch norm; nonzero: it has none */
    int causal;               /* attention; nonzero: no position sees a later one */
    int64_t groups;           /* the convolutions; default 1 */
    const wgt_window *window; /* the convolutions: stride, padding and dilation */
    double epsilon;           /* the norms: added to the variance; default 1e-5 */
    double momentum;        /* batch norm: a batch's share in the running statistics; default 0.1 */
    const wgt_var *visible; /* attention: as in wgt_attention, on [batch, heads, queries, keys] */
    const wgt_cache *cache; /* causal attention: the input continues what the cache holds */
    int64_t layers;         /* LSTM, GRU: how many are stacked; default 1 */
    int64_t bidirectional;  /* LSTM, GRU; nonzero: each layer also runs from the last step back */
} wgt_nn_options;

/* [..., in] -> [..., outputs]: x weight^T + bias, with weight [outputs, in]. */
WGT_API wgt_var wgt_nn_linear(const wgt_nn *nn, const char *name, wgt_var x, int64_t outputs,
                              const wgt_nn_options *options);

/* [N, H, W, in] -> [N, H', W', outputs], with weight [outputs, in / groups, height, width]. */
WGT_API wgt_var wgt_nn_conv2d(const wgt_nn *nn, const char *name, wgt_var x, int64_t outputs,
                              int64_t height, int64_t width, const wgt_nn_options *options);

/* [N, length, in] -> [N, length', outputs], with weight [outputs, in / groups, taps]. */
WGT_API wgt_var wgt_nn_conv1d(const wgt_nn *nn, const char *name, wgt_var x, int64_t outputs,
                              int64_t taps, const wgt_nn_options *options);

/* Their transposes, with weight [in, outputs / groups, ...]: see wgt_conv_transpose2d. */
WGT_API wgt_var wgt_nn_conv_transpose2d(const wgt_nn *nn, const char *name, wgt_var x,
                                        int64_t outputs, int64_t height, int64_t width,
                                        const wgt_nn_options *options);
WGT_API wgt_var wgt_nn_conv_transpose1d(const wgt_nn *nn, const char *name, wgt_var x,
                                        int64_t outputs, int64_t taps,
                                        const wgt_nn_options *options);

/* Normalizes each channel of [batch, ..., channels], and keeps the shape. Training uses the batch's
 * statistics, from 2 or more values of each channel, and assigns to running_mean, running_var and
 * num_batches_tracked, by wgt_accumulate. Evaluation uses those. */
WGT_API wgt_var wgt_nn_batch_norm(const wgt_nn *nn, const char *name, wgt_var x,
                                  const wgt_nn_options *options);

/* Normalizes [..., features] along the last axis, and applies a weight and a bias [features]. */
WGT_API wgt_var wgt_nn_layer_norm(const wgt_nn *nn, const char *name, wgt_var x,
                                  const wgt_nn_options *options);

/* wgt_rms_norm along the last axis, times a weight [features]. As in PyTorch, the default epsilon
 * is that of the type: FLT_EPSILON or DBL_EPSILON. */
WGT_API wgt_var wgt_nn_rms_norm(const wgt_nn *nn, const char *name, wgt_var x,
                                const wgt_nn_options *options);

/* wgt_group_norm of [batch, ..., channels], with a weight and a bias [channels]. */
WGT_API wgt_var wgt_nn_group_norm(const wgt_nn *nn, const char *name, wgt_var x, int64_t groups,
                                  const wgt_nn_options *options);

/* Indices [...] -> rows [..., width] of a weight [count, width] of `type`. He and Glorot give it a
 * deviation of 1. An index outside [0, count) is WGT_ERROR_VALUE. */
WGT_API wgt_var wgt_nn_embedding(const wgt_nn *nn, const char *name, wgt_var indices, wgt_type type,
                                 int64_t count, int64_t width, const wgt_nn_options *options);

/* wgt_dropout in training, and x in evaluation. For a new mask at each call it advances the
 * counter "random.name", by wgt_accumulate. */
WGT_API wgt_var wgt_nn_dropout(const wgt_nn *nn, const char *name, wgt_var x, double rate,
                               const wgt_nn_options *options);

/* Self-attention on [batch, positions, width], as PyTorch's MultiheadAttention with batch_first. It
 * keeps the shape. The heads divide the width. */
WGT_API wgt_var wgt_nn_attention(const wgt_nn *nn, const char *name, wgt_var x, int64_t heads,
                                 const wgt_nn_options *options);

/* Causal wgt_attention for n new positions, with q, k and v [..., n, width]. It writes k and v into
 * the cache from its position on, and attends to all that the cache then holds. The cache's store
 * has them as the data "name.keys" and "name.values", [..., slots, width], and their count as
 * "name.length". Those are added if they are missing, and change by assignment, so one plan serves
 * every position. Going back, as to 0 for a new sequence, forgets what came later, except a NaN or
 * an infinity among the values. A position that skips some, or runs past the last slot, is
 * WGT_ERROR_VALUE. `options` may not have a position. */
WGT_API wgt_var wgt_nn_cached_attention(const wgt_cache *cache, const char *name, wgt_var q,
                                        wgt_var k, wgt_var v, const wgt_attention_options *options);

/* [batch, steps, in] -> [batch, steps, directions * hidden], as PyTorch's LSTM and GRU with
 * batch_first. The state starts as `initial`, or as zeros if that is NULL, and the last state is
 * stored in `last` unless that is NULL. The two may be one object. Each tensor of a state is
 * [layers * directions, batch, hidden]. There is at least one step. */
typedef struct wgt_lstm_state {
    wgt_var h, c; /* the output and the cell */
} wgt_lstm_state;
WGT_API wgt_var wgt_nn_lstm(const wgt_nn *nn, const char *name, wgt_var x, int64_t hidden,
                            const wgt_lstm_state *initial, wgt_lstm_state *last,
                            const wgt_nn_options *options);
WGT_API wgt_var wgt_nn_gru(const wgt_nn *nn, const char *name, wgt_var x, int64_t hidden,
                           const wgt_var *initial, wgt_var *last, const wgt_nn_options *options);

/* [batch, ..., channels] -> [batch, features], with the channels outermost, as PyTorch's Flatten
 * orders them. A linear layer from PyTorch needs this, and not wgt_reshape, after a convolution. */
WGT_API wgt_var wgt_nn_flatten(wgt_var x);

/* ---- Rate schedules ---------------------------------------------------------------------- */

/* With t counted from the end of the warm-up, and p = min(t / steps, 1): */
typedef enum wgt_curve {
    WGT_CURVE_FLAT,   /* 1 */
    WGT_CURVE_STAIRS, /* factor^floor(t / steps) */
    WGT_CURVE_LINEAR, /* factor + (1 - factor) (1 - p) */
    WGT_CURVE_COSINE  /* factor + (1 - factor) (1 + cos(pi p)) / 2 */
} wgt_curve;

typedef struct wgt_schedule {
    size_t size; /* sizeof(wgt_schedule) */
    wgt_curve curve;
    int64_t warmup; /* the first steps rise linearly: 1 / warmup, 2 / warmup, ... 1 */
    int64_t steps;  /* a curve that is not flat takes this many steps... */
    double factor;  /* ...to go from 1 to this */
} wgt_schedule;

/* The float64 factor on the rate at `step`, which counts from 0 and has any type. It is shaped like
 * `step`. NULL is the flat schedule. */
WGT_API wgt_var wgt_schedule_at(const wgt_schedule *schedule, wgt_var step);

/* ---- Optimizers -------------------------------------------------------------------------- */

/* Muon steps along the Nesterov momentum with its singular values brought near 1. It takes a weight
 * as a matrix [first axis, the rest], so one of rank 0 or 1 is WGT_ERROR_SHAPE. */
typedef enum wgt_method { WGT_SGD, WGT_ADAM, WGT_ADAMW, WGT_RMSPROP, WGT_MUON } wgt_method;

/* Settings for the parameters whose names match. If two groups match, the narrower pattern wins, as
 * "head.*" does over "*"; if neither is narrower, a frozen group wins. Any other overlap is
 * WGT_ERROR_ARGUMENT, and so is a group that matches nothing in the store, or sets nothing. */
typedef struct wgt_parameter_group {
    size_t size;         /* sizeof(wgt_parameter_group) */
    const char *names;   /* such as "encoder.*" or "*.bias": a * stands for any run of characters */
    double rate_factor;  /* multiplies the rate; default 1 */
    double weight_decay; /* must be given if the optimizer has one; WGT_ZERO for none */
    int64_t frozen;      /* nonzero: no update, no state, and no part in clip_norm */
} wgt_parameter_group;

/* The formulas and the state are PyTorch's, and so are the defaults, but for the decay of AdamW
 * and Muon. NULL is plain SGD. It is WGT_ERROR_ARGUMENT to set a field that the method does not
 * use, or Adam's beta2 without its beta1. */
typedef struct wgt_optimizer {
    size_t size; /* sizeof(wgt_optimizer) */
    wgt_method method;
    int nesterov;        /* SGD with momentum; nonzero: look ahead along the momentum */
    double momentum;     /* SGD, RMSprop, Muon: in [0, 1); default: none, for Muon 0.95 */
    double beta1;        /* Adam, AdamW: decay of the gradient's mean; < 1; default 0.9 */
    double beta2;        /* and of its square's; < 1; default 0.999, for RMSprop 0.99 */
    double epsilon;      /* Adam, AdamW, RMSprop: added to the root mean square; default 1e-8 */
    double weight_decay; /* g += decay w, or for AdamW and Muon w -= rate decay w */
    double clip_value;   /* first, each element of a gradient is clamped to this size... */
    double clip_norm;    /* ...then all are scaled to at most this joint norm; default: neither */
    const wgt_schedule *schedule;      /* multiplies the rate; default: none */
    const char *name;                  /* prefix of its state in the store; default "optimizer" */
    const wgt_parameter_group *groups; /* for parameters with settings of their own */
    size_t group_count;
    int64_t newton_schulz_steps; /* Muon: Newton-Schulz iterations, 1 to 99; default 5 */
} wgt_optimizer;

/* Lists the store's variables that the tape has used, in that order and without a batch norm's
 * running statistics, and returns their number. One that was overwritten since is listed by a new
 * leaf. With NULL and 0 it only counts them. Otherwise more than `capacity` is WGT_ERROR_ARGUMENT.
 * After any error it returns 0. */
WGT_API size_t wgt_used_parameters(wgt_tape *tape, wgt_store *store, wgt_var *out, size_t capacity);

/* These record one step, as assignments to the parameters and the optimizer's state, which take
 * effect at wgt_commit or at each run of a plan. State that the store lacks is added at once, as
 * zeros, under names of at most 255 bytes. `rate` is a float of rank 0. A parameter that the loss
 * does not reach (see wgt_is_reached) is skipped: it does not decay, and its state stays.
 *
 * A rate that is not finite is WGT_ERROR_VALUE, and under clip_norm so is such a gradient. State
 * that another method made under this name is WGT_ERROR_ARGUMENT. Where there is a schedule, so is
 * a list that has no parameter in common with the earlier ones under this name. */

/* Differentiates `loss`, a float of one element, with respect to all that wgt_used_parameters would
 * list, and updates them. A loss that depends on none of them is WGT_ERROR_ARGUMENT. One that
 * depends on a parameter's value from before it was overwritten is WGT_ERROR_STALE: use
 * wgt_stop_gradient to carry a value past a commit. */
WGT_API wgt_status wgt_optimizer_minimize(const wgt_optimizer *optimizer, wgt_store *store,
                                          wgt_var loss, wgt_var rate);

/* Updates one or more float variables from wgt_param. Each gradient has its parameter's type and
 * shape. */
WGT_API wgt_status wgt_optimizer_step(const wgt_optimizer *optimizer, wgt_store *store,
                                      const wgt_var *parameters, const wgt_var *gradients,
                                      size_t count, wgt_var rate);

/* Only adds the state that such a step would, so that a saved run can be loaded over the store. */
WGT_API wgt_status wgt_optimizer_setup(const wgt_optimizer *optimizer, wgt_store *store,
                                       const wgt_var *parameters, size_t count);

/* ---- Checking a net's gradients ---------------------------------------------------------- */

/* Records a loss, of one element, from `inputs` and the parameters in `store`. */
typedef wgt_var (*wgt_loss_function)(void *user, wgt_store *store, const wgt_var *inputs);

typedef struct wgt_check_options {
    size_t size;      /* sizeof(wgt_check_options) */
    int64_t samples;  /* the most elements to check in each parameter; default 5 */
    int64_t seed;     /* decides which */
    double tolerance; /* the largest relative error that agrees; default 1e-5 */
} wgt_check_options;

typedef enum wgt_verdict {
    WGT_AGREES,
    WGT_DIFFERS, /* by more than the tolerance and the uncertainty */
    WGT_ON_KINK, /* even the shortest step crosses a corner, so there is no slope to compare with */
    WGT_UNSURE   /* within the uncertainty, which rounding in the loss keeps above the tolerance */
} wgt_verdict;

typedef struct wgt_checked_element {
    const char *name;   /* of the parameter; owned by the store */
    size_t element;     /* in row-major order */
    double gradient;    /* from the backward sweep */
    double estimate;    /* from finite differences */
    double uncertainty; /* of the estimate */
    double error;       /* |gradient - estimate| / the larger of their sizes; 0 if both are 0 */
    wgt_verdict verdict;
} wgt_checked_element;

/* Compares the gradients of f with finite differences, on sampled elements of each variable of the
 * store that f uses. Writes the results to `out`, and returns their number, which is at most
 * wgt_store_count(store) * samples; more than `capacity` is WGT_ERROR_ARGUMENT. A step that would
 * cross a corner, as of a relu, is shortened.
 *
 * f gets float64 copies of the store and of the one or more inputs, on a tape of its own, and
 * nothing that it assigns is committed. So a float32 net can be checked, and stays as it is. A
 * wrong gradient is a verdict and no error. Errors go to the inputs' tape, and then the result is
 * 0. An f that uses no variable of the store that it is given is WGT_ERROR_ARGUMENT, and one that
 * gives two losses for the same weights WGT_ERROR_VALUE. */
WGT_API size_t wgt_check_parameters(wgt_loss_function f, void *user, wgt_store *store,
                                    const wgt_var *inputs, size_t count,
                                    const wgt_check_options *options, wgt_checked_element *out,
                                    size_t capacity);

/* ---- Files ------------------------------------------------------------------------------- */
/* A wgt_file moves a store's tensors to and from safetensors and .npy, and holds what a store does
 * not: the metadata. It keeps no file open. Its errors do not stick: a call that fails leaves its
 * message, and changes neither the store, the metadata nor a file on disk. A load into an empty
 * store takes no second copy of a tensor, and one over other tensors takes one. One thread at a
 * time uses a wgt_file. */

typedef struct wgt_file wgt_file;
typedef enum wgt_format { WGT_SAFETENSORS, WGT_NPY } wgt_format;

/* One with no metadata, which uses `allocator`. NULL for bad options or no memory. */
WGT_API wgt_file *wgt_file_new(const wgt_options *options);
WGT_API void wgt_file_free(wgt_file *file);

/* The message of the last call that returned a status; "" if it succeeded. */
WGT_API const char *wgt_file_error(const wgt_file *file);

/* Reads a file of either format, by path or from memory, and replaces the metadata with its own.
 * An empty store gets every tensor: those of safetensors in the roles that they were saved in, or
 * else as WGT_VARIABLE, and that of .npy as WGT_DATA, named "array". Any other store must have just
 * the file's names and shapes, and is overwritten; it keeps its roles and its float types, and a
 * number too large for those is WGT_ERROR_VALUE. The two may differ in layers' counts, and in which
 * weights have an optimizer's state. A file that holds variables seals the store.
 * Half and bfloat16 become float32, booleans bytes, and integers other than uint8 indices. A
 * damaged file is WGT_ERROR_VALUE, another format or type WGT_ERROR_UNSUPPORTED, and a path that
 * cannot be read WGT_ERROR_IO. */
WGT_API wgt_status wgt_file_load(wgt_file *file, wgt_store *store, const char *path);
WGT_API wgt_status wgt_file_decode(wgt_file *file, wgt_store *store, const void *bytes,
                                   size_t size);

/* Loads the shards of one checkpoint as if they were one file. A name that two of them hold is
 * WGT_ERROR_VALUE, and no paths WGT_ERROR_ARGUMENT. The metadata is that of all, without the keys
 * on which they disagree. */
WGT_API wgt_status wgt_file_load_shards(wgt_file *file, wgt_store *store, const char *const *paths,
                                        size_t count);

/* Writes the store and the metadata; for .npy, the store's only tensor alone. The file is written
 * beside `path` and then renamed, so `path` always holds a whole one, also after WGT_ERROR_IO. */
WGT_API wgt_status wgt_file_save(wgt_file *file, wgt_store *store, wgt_format format,
                                 const char *path);

/* The same into a buffer of *size bytes. Sets *size to the file's size, also if the buffer is too
 * small, which is WGT_ERROR_MEMORY. With a NULL buffer, that is all that it does. */
WGT_API wgt_status wgt_file_encode(wgt_file *file, wgt_store *store, wgt_format format,
                                   void *buffer, size_t *size);

/* A key's value, which lasts until the metadata changes, or NULL. Keys and values are UTF-8.
 * Setting a key to NULL removes it. One that starts with "wengert.role." is
 * WGT_ERROR_ARGUMENT. */
WGT_API const char *wgt_file_metadata(const wgt_file *file, const char *key);
WGT_API wgt_status wgt_file_set_metadata(wgt_file *file, const char *key, const char *value);

/* The keys, in the order of strcmp, which last until the metadata changes. NULL past the end. */
WGT_API const char *wgt_file_metadata_key(const wgt_file *file, size_t index);

#ifdef __cplusplus
}
#endif

#endif
