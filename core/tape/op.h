/* The descriptor of an op: the kernel that computes it, and its gradient rule. */
#ifndef CORE_TAPE_OP_H
#define CORE_TAPE_OP_H

#include "core/base/tensor.h"
#include "core/program/opcodes.h"

/* A node, as its gradient rule sees it. */
typedef struct wgi_node_info {
    const struct wgi_op *op;
    wgt_var y;          /* its result */
    const uint32_t *in; /* its inputs, as node indices: see wgi_input */
    size_t count;
    const void *attr;
    wgt_var memo;   /* starts as WGI_NONE; lets a rule share work between its inputs */
    wgt_var *terms; /* starts as NULL; with a memo, lets a rule keep a term for each input */

    /* A bit for each of the first two inputs that is held, meaning constant in this sweep, as a
     * mask is. Where a held factor is 0, the gradient of the other factor is absent. */
    unsigned held;
    /* Further back, the gradient may be multiplied by an infinite local gradient (a pole, such as
     * that of sqrt at 0). The rule must then keep absent zeros apart from computed ones: see
     * core/autodiff/absent.h. */
    bool before_pole;
} wgi_node_info;

/* No value: as a gradient, zero. */
#define WGI_NONE ((wgt_var){NULL, 0})

struct wgi_partial_gradient;

/* A gradient rule returns upstream times the local gradient of input `which`, recorded as ops. The
 * result has that input's shape, or the one that the op broadcast it to. */
typedef wgt_var wgi_rule(wgi_node_info *info, size_t which, wgt_var upstream);

/* What a sweep knows of a node. WGI_WANTED: it is, or depends on, one of the values to
 * differentiate with respect to. WGI_MOVES: the same for wgi_derivatives.moving. A node with either
 * mark is not held constant. */
enum { WGI_WANTED = 1, WGI_MOVES = 2 };

/* The rule of a node with several results is called once, with all their gradients. */
typedef struct wgi_upstreams {
    const struct wgi_partial_gradient *results; /* each `indexer` is a result */
    const uint8_t *marks;                       /* by input */
    bool before_pole;                           /* as above, for every input */
    wgt_var *terms; /* by input: the rule sets those that are wanted and get a gradient */
} wgi_upstreams;

/* An op of a function that was written for one sample, and its inputs for a batch: see wgt_vmap. An
 * input that is batched has one more axis in front, of `size`. At least one is. */
typedef struct wgi_batched_op {
    const struct wgi_op *op;
    const void *attr;
    size_t attr_size;
    const wgi_tensor *result; /* the layout for one sample */
    wgt_var *in;              /* the rule may change these */
    const bool *is_batched;
    size_t count;
    int64_t size;
} wgi_batched_op;

/* A batching rule returns the op's results for all the samples, along a new first axis. If it
 * returns WGI_NONE, and has changed nothing, the op runs in a loop over the samples. */
typedef wgt_var wgi_batch_rule(const wgi_batched_op *job);

typedef enum wgi_kind {
    WGI_GENERAL,
    WGI_LEAF,
    WGI_VIEW,        /* has no kernel: it shares the memory of its first input */
    WGI_ELEMENTWISE, /* has an opcode, so a plan can fuse it */
    WGI_CAST,        /* a plan can fuse it too */
    WGI_MATMUL,      /* a plan can fuse elementwise ops after it */
    WGI_GUARD,       /* a run-time check: nothing uses its result, but a plan must keep it */
    WGI_SCAN_NODE,   /* a loop, which has no value of its own: see scan.h */
    WGI_RESULT       /* one of the results of such a node */
} wgi_kind;

#define WGI_INPUT(which) (1U << (which))
#define WGI_ALL_INPUTS (~0U)

typedef struct wgi_op {
    const char *name;
    wgi_kernel_id kernel;
    wgi_rule *rule;
    wgi_kind kind;
    unsigned detached; /* a bit for each float input that gets no gradient */
    /* Optional. Whether the rule, once it has run, found that the result does not depend on this
     * input. A checkpoint learns that only by differentiating its function. */
    bool (*ignores)(const void *attr, size_t which);
    /* For a checkpoint, which a plan cannot run as it is: records the ops that it stands for, on
     * the tape of `inputs`. It may change that array. */
    wgt_var (*expand)(const wgi_node_info *info, wgt_var *inputs);
    /* Optional, for a weight w that many products x_i w share. Its gradient, the sum of x_i^T g_i,
     * is one product of the x_i and the g_i with their rows joined. `joined_rule` records that for
     * a list of such nodes. `rows_to_join` is the rows of one x_i, or 0 to leave the node out. */
    size_t (*rows_to_join)(const wgi_node_info *info);
    wgt_var (*joined_rule)(const struct wgi_partial_gradient *uses);
    /* In place of `rule`, for a node with several results. */
    void (*rule_of_results)(const wgi_node_info *info, const wgi_upstreams *upstreams);
    wgi_batch_rule *batch; /* optional */
    bool indexes;          /* selects elements of its first input: see wgi_hooks.indexing_adjoint */
    bool can_fail;         /* the kernel refuses some values */
    bool never_absent;     /* the kernel's sums start at +0, so its result holds no -0 */

    /* Elementwise ops only. */
    uint8_t opcode;
    uint8_t poles; /* a bit for each input whose local gradient can be infinite */
} wgi_op;

static inline bool wgi_is_detached(const wgi_op *op, size_t which) {
    return op->detached >> (which < 31 ? which : 31) & 1;
}

/* One entry in a list of gradients for parts of a tensor x. `indexer` is a node that indexes x,
 * such as x[2:5], or for wgi_op.joined_rule one that multiplies by x, and `upstream` is that node's
 * gradient. */
typedef struct wgi_partial_gradient {
    const struct wgi_partial_gradient *next;
    wgt_var indexer, upstream;
} wgi_partial_gradient;

/* The pending nodes to compute: see deferral.h. */
typedef struct wgi_request {
    const wgt_var *values; /* to be kept; they have passed wgi_check_values */
    size_t count;
    bool checks;  /* also run each op that can fail and has not run */
    bool commits; /* also compute the assignments, or carry out those that can be done in place */
    const struct wgi_set *nodes; /* if not NULL, these are to be kept too */
    void *into; /* if not NULL, the only value, which is no view, goes there and is not kept */
} wgi_request;

/* What the tape and the sweep need from the folders that they may not include. Each tape gets these
 * as function pointers when it is created. */
typedef struct wgi_hooks {
    /* Adds two gradients of one shape. */
    wgt_var (*add)(wgt_var a, wgt_var b);

    /* Records an elementwise op. `elementwise_ops` has those ops' descriptors, by opcode. */
    wgt_var (*elementwise)(wgt_var a, wgt_var b, unsigned opcode);
    const wgi_op *elementwise_ops;

    /* g, summed over the axes along which x was broadcast to g's shape. Neither has failed. */
    wgt_var (*unbroadcast)(wgt_var g, wgt_var x);

    /* The adjoint of indexing: a tensor shaped like x, with each partial gradient added at the
     * elements that its indexer read. One op handles the whole list, since adding the gradients of
     * n single elements one by one would cost n times the size of x. */
    wgt_var (*indexing_adjoint)(wgt_var x, const wgi_partial_gradient *parts);

    /* Computes pending nodes through a plan. On failure it fails the tape and returns false. */
    bool (*evaluate)(wgt_tape *tape, const wgi_request *request);
} wgi_hooks;

#endif
