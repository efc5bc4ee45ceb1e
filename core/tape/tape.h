/* The tape: an array of nodes, in which inputs come before their users. */
#ifndef CORE_TAPE_TAPE_H
#define CORE_TAPE_TAPE_H

#include "core/backends/cpu/context.h"
#include "core/base/memory.h"
#include "core/base/parameter.h"
#include "core/base/set.h"
#include "core/base/spares.h"
#include "core/base/table.h"
#include "core/tape/latest_leaves.h"
#include "core/tape/notes.h"
#include "core/tape/op.h"
#include "core/tape/results.h"

#include <string.h>

/* A small tensor is a dense one of floats, with at least one axis and at most this many elements.
 */
enum { WGI_FEW = 64 };

/* The larger part of a node. Scalar leaves and elementwise ops on scalars do without it,
 * which keeps their nodes small. */
typedef struct wgi_details {
    wgi_tensor value;
    const wgi_op *op;
    const void *attr;
    size_t attr_size;
    ptrdiff_t offset;      /* of a view: the bytes from the start of its first input to its own */
    wgi_parameter *source; /* the parameter whose memory holds the value, or NULL */
    uint64_t version;      /* that parameter's version when the node was recorded */
    size_t count;
    union {
        uint32_t holder;     /* of a view: the node that has its memory */
        uint32_t assignment; /* of a leaf with WGI_ASSIGNED: 1 + the index of that assignment */
    };
    uint32_t twin;        /* of a view that is recorded again and again: see twins.h */
    uint32_t checkpoint;  /* on a deferred tape, 1 + the first node of the checkpoint it is in */
    uint8_t small_count;  /* how many elements it has if it is small, or else 0: see small.h */
    uint8_t repeats;      /* of a view: how many like it came before, up to a few */
    bool is_borrowed : 1; /* a leaf whose memory is the caller's */
    bool is_result : 1;   /* of a checkpoint */
    bool is_settled : 1;  /* an eager sweep has kept its memory for an adjoint, or given it back */
    uint32_t in[];
} wgi_details;

/* A node's flags. */
enum {
    WGI_HAS_DETAILS = 1,
    WGI_SCALAR_OP = 2, /* an elementwise op or cast of scalars: has `opcode` and `in` only */
    WGI_SCALAR = 4,    /* a float64 of rank 0, whose value is in `scalar` */
    WGI_IN_STORE = 8,  /* its value is in a parameter's memory: see wgi_details.source */
    WGI_TAKES_GRADIENT = 16,
    WGI_VARIES = 32,       /* depends on more than constants */
    WGI_ASSIGNED = 64,     /* a parameter with an assignment pending */
    WGI_SLOW_PATH = 128,   /* no float64 scalar, or in a store: the fast path tests one bit */
    WGI_AFTER_POLE = 256,  /* its gradient goes on to a local gradient that can be infinite */
    WGI_CHECKED = 512,     /* check_finite has looked at it, and so must a plan */
    WGI_SUPERSEDES = 1024, /* a parameter's leaf that is not its first on this tape */
    WGI_REPLACED = 2048,   /* an assignment that a later one has replaced */
    WGI_UNREACHED = 4096,  /* a copy of the gradient of a parameter that the sweep did not reach */
    WGI_TRAINS = 8192,     /* a sign of training: a derivative, or a layer's next running mean */
    WGI_PENDING = 16384,   /* has no value yet: see deferral.h */
    WGI_RAN = 32768,       /* was pending and has been computed; still pending if it was not kept */
    WGI_DEFERRED = WGI_PENDING | WGI_RAN,
    WGI_INHERITED = WGI_TAKES_GRADIENT | WGI_VARIES | WGI_AFTER_POLE
};

/* With neither WGI_HAS_DETAILS nor WGI_SCALAR_OP, a node is a scalar leaf, and `opcode` holds its
 * role, such as WGT_VARIABLE. */
typedef struct wgi_node {
    union {
        double scalar;
        struct {
            float single, single_gradient; /* the second is where wgt_grad's result is read from */
        };
    };
    union {
        uint32_t in[2];
        wgi_details *details;
    };
    uint32_t stamp;
    uint8_t opcode;
    bool is_single; /* a float32 of rank 0, whose value is in `single` */
    uint16_t flags;
} wgi_node;

/* A scalar is a float of rank 0, of either type. */
static inline bool wgi_is_scalar(const wgi_node *node) {
    return node->flags & WGI_SCALAR || node->is_single;
}
static inline double wgi_number_of(const wgi_node *scalar) {
    return scalar->is_single ? scalar->single : scalar->scalar;
}

/* If the node is a scalar, copies its value from `data`. */
static inline void wgi_keep_number(wgi_node *node, const void *data) {
    if (node->flags & WGI_SCALAR)
        memcpy(&node->scalar, data, sizeof node->scalar);
    else if (node->is_single)
        memcpy(&node->single, data, sizeof node->single);
}

/* The gradient where nothing arrived: see core/autodiff/absent.h. */
#define WGI_ABSENT (-0.0)

static inline bool wgi_is_absent(double gradient) {
    uint64_t pattern;
    memcpy(&pattern, &gradient, sizeof pattern);
    return pattern == (uint64_t)1 << 63;
}

/* A node's adjoint: the gradient of the sweep's root with respect to that node. It starts as the
 * number WGI_ABSENT. In an eager sweep, a scalar of either type accumulates in `scalar`, and a
 * small tensor in `result`. In a recorded sweep, a scalar has the index of its sum so far in
 * `node`. Any other node accumulates in `sum`, which an eager sweep replaces with `result` when it
 * is complete. */
typedef union wgi_adjoint {
    double scalar;
    uint64_t node;
    struct wgi_sum *sum;
    struct wgi_result *result;
} wgi_adjoint;

#define WGI_CHUNK ((uint32_t)1024)
/* An eager sweep clears and visits this many adjoints at a time. */
#define WGI_PAGE ((uint32_t)512)
#define WGI_MAX_NODES (((uint32_t)1 << 31) - WGI_CHUNK)

struct wgt_tape {
    /* The nodes lie in chunks of WGI_CHUNK, which never move. For each chunk this has the address
     * that node 0 would have if it were part of it, so that finding a node takes no remainder. */
    uintptr_t *chunks;
    wgi_node *next; /* where node `count` goes, unless a chunk ends there */
    uint32_t count;
    /* The fast paths need count < limit. It is the end of the chunk, or 0 if failed or
     * check_finite. */
    uint32_t limit;
    uint32_t stamp; /* advances when nodes are dropped or gradients replaced; never 0 */
    size_t chunk_count, chunk_capacity;

    wgi_arena values;    /* the nodes' details and tensor data */
    wgi_arena gradients; /* the last sweep's tensors */
    wgi_arena work;      /* what one call needs while it runs */

    struct {
        wgi_adjoint *adjoints; /* by node; valid below `end`, in the pages that were touched */
        bool *touched;         /* by page */
        size_t capacity;
        uint32_t end, stamp;
        uint32_t count; /* how many nodes predate the sweep and are still on the tape */
        wgt_var root;
        wgi_set reached;    /* the root's ancestors, once they are asked for; else `end` is 0 */
        bool has_merged;    /* twins share their adjoints: see twins.h */
        wgi_spares *spares; /* while it runs, memory that its rules are done with; else NULL */
    } sweep;

    /* See deferral.h. Nodes are given as 1 + their index, or 0 for none. */
    struct {
        bool always;        /* wgt_options.deferred */
        bool is_running;    /* pending nodes are being computed */
        unsigned pauses;    /* while there are any, every op is computed at once */
        unsigned depth;     /* of wgt_defer_open */
        uint32_t first;     /* the first pending node since the outermost wgt_defer_open */
        size_t position;    /* that of `values` at that call */
        uint32_t unchecked; /* the first pending op that can fail and may not have run */
        uint32_t failed;    /* the node whose computing gave the tape its error */
        uint32_t loss;      /* the latest value that was differentiated */
        size_t few_bytes;   /* fewer than this are not worth a plan */
        wgi_results results;
        wgi_reused plan;
    } deferral;

    struct {
        bool any;      /* since the last reset */
        uint32_t open; /* what new nodes get as wgi_details.checkpoint */
    } checkpoints;

    uint32_t pinned;   /* in a rule or callback, 1 + the number of nodes it may not drop; else 0 */
    uint32_t subgraph; /* likewise while a subgraph is recorded: see subgraph.h */
    unsigned nesting;  /* the users' functions that are running, one inside another */
    uint32_t assignment;                  /* 1 + the index of the latest pending assignment, or 0 */
    const wgi_composite *composite;       /* the newest, or NULL */
    const wgi_scope_change *scope_change; /* likewise */
    wgi_table names, parameters, views;
    wgi_latest_leaves latest_leaves;
    wgi_table *stand_ins;      /* by parameter: what wgt_param gives during a gradient check */
    wgi_table gradient_leaves; /* by node: the latest copy of its gradient that an op has used */

    /* The latest pending assignment that has been compiled into a plan, and a hash of that plan's
     * inputs, outputs and assignments. */
    struct {
        uint32_t assignment;
        uint64_t graph;
    } compiled;

    /* The first value that escaped: one that depends on more than constants, and that the caller
     * read, as with wgt_item. `node` is its index, with WGI_GRADIENT_BIT for a gradient. `count` is
     * the number of nodes at the time, or 0 if nothing has escaped. */
    struct {
        uint32_t node, count;
    } escape;

    const wgi_hooks *hooks;
    wgi_cpu *cpu;    /* &own_cpu, or for an inner tape the outer tape's */
    wgt_tape *inner; /* where checkpoints run: see wgi_inner_tape */
    wgt_tape *outer; /* of an inner tape */
    wgi_cpu own_cpu;
    wgt_allocator allocator;
    bool check_finite;
    bool broken;        /* its options were bad, so its error is never cleared */
    bool after_failure; /* the tape had failed when it last dropped pending assignments */
    wgi_error error;
};

/* A handle's id is stamp << 32 | index. After a rewind, a new node at the same index has a new
 * stamp, so the old handle does not match it. With WGI_GRADIENT_BIT in the index, the id names the
 * node's gradient instead. Id 0 is a failed value. */
#define WGI_GRADIENT_BIT ((uint32_t)1 << 31)

static inline uint32_t wgi_index(wgt_var x) { return (uint32_t)x.id; }
static inline uint32_t wgi_stamp(wgt_var x) { return (uint32_t)(x.id >> 32); }
static inline bool wgi_is_gradient(wgt_var x) { return wgi_index(x) & WGI_GRADIENT_BIT; }
static inline wgt_var wgi_failed(wgt_tape *tape) { return (wgt_var){tape, 0}; }
static inline bool wgi_ok(const wgt_tape *tape) { return tape && !tape->error.status; }

static inline wgi_node *wgi_node_at(const wgt_tape *tape, uint32_t index) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (wgi_node *)(tape->chunks[index / WGI_CHUNK] + index * sizeof(wgi_node));
}
static inline wgi_node *wgi_node_of(wgt_var x) { return wgi_node_at(x.tape, wgi_index(x)); }
static inline wgt_var wgi_var_at(wgt_tape *tape, uint32_t index) {
    return (wgt_var){tape, (uint64_t)wgi_node_at(tape, index)->stamp << 32 | index};
}

/* Whether x is a node that was recorded since the tape last dropped any, and so is surely there. */
static inline bool wgi_is_recent(const wgt_tape *tape, wgt_var x) {
    return x.id - ((uint64_t)tape->stamp << 32) < tape->count;
}

/* The node that x names, or NULL if it is failed, dropped or a gradient. x has a tape. */
static inline wgi_node *wgi_live_node(wgt_var x) {
    if (wgi_index(x) >= x.tape->count)
        return NULL;
    wgi_node *node = wgi_node_of(x);
    return node->stamp == wgi_stamp(x) ? node : NULL;
}

static inline bool wgi_is_pending(const wgi_node *node) { return node->flags & WGI_PENDING; }

static inline bool wgi_is_view(const wgi_node *node) {
    return node->flags & WGI_HAS_DETAILS && node->details->op->kind == WGI_VIEW;
}

static inline bool wgi_is_overwritten(const wgi_node *node) {
    return node->flags & WGI_IN_STORE && node->details->version != node->details->source->version;
}

/* Appends a node, which the caller then fills in: that is faster than to build one and copy it.
 * Needs room for it: see wgi_make_room. */
static inline wgi_node *wgi_append(wgt_tape *tape, wgt_var *handle) {
    const uint32_t index = tape->count, stamp = tape->stamp;
    wgi_node *node = tape->next++;
    *handle = (wgt_var){tape, (uint64_t)stamp << 32 | index};
    tape->count = index + 1, node->stamp = stamp;
    wgi_prefetch(node, WGI_PREFETCH_BYTES);
    return node;
}

/* Cancels the pending assignments whose node index is `count` or more. */
void wgi_drop_assignments(wgt_tape *tape, uint32_t count);

wgt_tape *wgi_tape_new(const wgt_options *options, const wgi_hooks *hooks);

/* An empty tape with the same settings and threads, which `tape` owns and reuses. Out of memory, it
 * fails `tape` and returns NULL. */
wgt_tape *wgi_inner_tape(wgt_tape *tape);

/* A new deferred tape that shares the cpu context of `tape`, or NULL as above. */
wgt_tape *wgi_scratch_tape(wgt_tape *tape);

/* These fail the tape if there is no memory. A set is of nodes below `end`, in tape->work. */
bool wgi_new_set(wgt_tape *tape, wgi_set *set, uint32_t end);
bool wgi_make_room(wgt_tape *tape);
void *wgi_take(wgt_tape *tape, wgi_arena *arena, size_t size);
void *wgi_take_array(wgt_tape *tape, wgi_arena *arena, size_t count, size_t size);
wgt_var wgi_out_of_memory(wgt_tape *tape, size_t size);

/* To be called when tape->error has been written directly. Returns a failed value. */
wgt_var wgi_halt(wgt_tape *tape);

/* Clears the error of work that may be left undone, unless it is a lack of memory. */
void wgi_forgive(wgt_tape *tape);

/* Lets work go on as if the tape had not failed. wgi_restore_error brings the earlier error back,
 * if there was one, and returns whether the work has succeeded. */
typedef struct wgi_earlier_error {
    wgi_error error;
    uint32_t node;
} wgi_earlier_error;
void wgi_put_error_aside(wgt_tape *tape, wgi_earlier_error *earlier);
bool wgi_restore_error(wgt_tape *tape, const wgi_earlier_error *earlier);

/* Forbids the rule or callback that is about to run to drop the existing nodes. Returns the old
 * value of tape->pinned, which the caller restores afterwards. */
static inline uint32_t wgi_pin(wgt_tape *tape) {
    uint32_t before = tape->pinned;
    tape->pinned = tape->count + 1;
    return before;
}

/* True if no rule, callback or subgraph is running on the tape. Otherwise it fails the tape. */
bool wgi_is_idle(wgt_tape *tape, const char *call);

/* Notes that the caller has read x: see wgt_tape.escape. A plan cannot replay what C code did with
 * the number, so wgt_compile checks this. */
void wgi_note_escape(wgt_var x);

/* Drops the nodes from `count` on, but not the memory of their values. */
void wgi_drop_nodes(wgt_tape *tape, uint32_t count);

#endif
