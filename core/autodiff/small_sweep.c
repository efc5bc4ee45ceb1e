/* The gradient rules of elementwise.def, on short arrays. Each op of a rule is one call of the
 * vector kernel that the recorded rule would use, so the numbers are the same. */
#include "core/autodiff/small_sweep.h"

#include "core/tape/small.h"

#include <math.h>

/* The longest rule, that of gelu_tanh_slope, has fewer ops and constants than this. */
enum { MOST_ARRAYS = 80, ARRAY_BYTES = WGI_FEW * sizeof(double) };

typedef struct rule_job {
    wgi_map_kernel *const *maps;
    wgt_type type;
    size_t count;
    char *next_memory;
    wgi_matrix operands[MOST_ARRAYS], *next_operand;
} rule_job;

/* An array of `count` elements, or one number that is broadcast. */
typedef struct array {
    const wgi_matrix *elements;
    rule_job *job;
} array;

static array array_of(rule_job *job, wgi_matrix elements) {
    *job->next_operand = elements;
    return (array){job->next_operand++, job};
}

static array new_array(rule_job *job, ptrdiff_t stride) {
    job->next_memory += ARRAY_BYTES;
    return array_of(job, (wgi_matrix){job->next_memory - ARRAY_BYTES, 0, stride});
}

__attribute__((noinline)) static array constant(rule_job *job, double number) {
    const array y = new_array(job, 0);
    wgi_put(y.elements->data, job->type, 0, number);
    return y;
}

__attribute__((noinline)) static array apply(array a, array b, unsigned opcode) {
    const array y = new_array(a.job, 1);
    a.job->maps[opcode](1, a.job->count, y.elements, a.elements, b.elements);
    return y;
}

/* ---- The rules ---- */

#define UNARY(prefix, name, ...)                                                                   \
    __attribute__((unused)) static array op_##name(array a) { return apply(a, a, OP_##name); }
#define BINARY(prefix, name, ...)                                                                  \
    __attribute__((unused)) static array op_##name(array a, array b) {                             \
        return apply(a, b, OP_##name);                                                             \
    }
#include "core/program/elementwise.def"

#define K(number) constant(g.job, number)
#define ZERO K(WGI_ABSENT)
#define A_HELD (held & WGI_INPUT(0))
#define B_HELD (held & WGI_INPUT(1))
#define TIMES(g, factor, is_held) apply(g, factor, (is_held) ? OP_mul_by_mask : OP_mul_or_zero)
#define MASKED(term, factor, is_held) ((is_held) ? op_absent_at_zero(term, factor) : (term))
#define UNARY(prefix, name, traits, value, to_a) BINARY(prefix, name, traits, value, to_a, ZERO)
#define BINARY(prefix, name, traits, value, to_a, to_b)                                            \
    static array name##_rule(size_t which, unsigned held, array g, const array *at) {              \
        const array a = at[0], b = at[1], y = at[2];                                               \
        (void)held, (void)a, (void)b, (void)y;                                                     \
        return which == 0 ? (to_a) : (to_b); /* NOLINT(bugprone-branch-clone) */                   \
    }
#include "core/program/elementwise.def"

static array (*const rules[OPCODE_COUNT])(size_t which, unsigned held, array g, const array *at) = {
#define UNARY(prefix, name, ...) name##_rule,
#define BINARY UNARY
#include "core/program/elementwise.def"
};

/* ---- One node ---- */

/* adjoint += term, or for a scalar that was broadcast, adjoint += sum(term). */
static void add_to_adjoint(wgi_sweep *sweep, uint32_t index, array term) {
    const rule_job *job = term.job;
    if (wgi_is_scalar(wgi_node_at(sweep->tape, index))) {
        double sum = WGI_ABSENT;
        for (size_t i = 0; i < job->count; i++)
            sum += wgi_load(term.elements->data, job->type, i);
        wgi_touch(sweep, index);
        sweep->adjoints[index].scalar += sum;
        return;
    }
    bool is_new;
    const wgi_matrix adjoint = {wgi_small_adjoint(sweep, index, &is_new), 0, 1};
    if (adjoint.data)
        job->maps[is_new ? OP_copy : OP_add](1, job->count, &adjoint,
                                             is_new ? term.elements : &adjoint, term.elements);
}

static bool suits(const wgi_node *operand, const wgi_details *small) {
    return wgi_has_value(operand) && wgi_goes_with(operand, small);
}

bool wgi_pass_small(wgi_sweep *sweep, uint32_t index) {
    wgt_tape *tape = sweep->tape;
    const wgi_node *node = wgi_node_at(tape, index);
    const wgi_details *details = node->details;
    const wgi_adjoint *adjoint = &sweep->adjoints[index];
    if (wgi_is_absent(adjoint->scalar))
        return true;
    if (details->op->kind != WGI_ELEMENTWISE || wgi_is_pending(node))
        return false;
    const wgi_node *in[] = {wgi_node_at(tape, details->in[0]),
                            wgi_node_at(tape, details->in[details->count - 1])};
    if (!suits(in[0], details) || !suits(in[1], details))
        return false;
    if (!sweep->scratch &&
        !(sweep->scratch = wgi_take(tape, &tape->work, (size_t)MOST_ARRAYS * ARRAY_BYTES)))
        return true;
    rule_job job;
    job.type = details->value.type, job.count = details->small_count,
    job.next_operand = job.operands;
    job.maps = tape->cpu->kernels[job.type]->maps;
    const array upstream = array_of(&job, (wgi_matrix){adjoint->result->elements, 0, 1});
    const array at[] = {array_of(&job, wgi_as_operand(in[0])),
                        array_of(&job, wgi_as_operand(in[1])),
                        array_of(&job, wgi_as_operand(node))};
    const unsigned held = (in[0]->flags & WGI_TAKES_GRADIENT ? 0 : WGI_INPUT(0)) |
                          (in[1]->flags & WGI_TAKES_GRADIENT ? 0 : WGI_INPUT(1));
    for (size_t which = 0; which < details->count; which++) {
        job.next_memory = sweep->scratch, job.next_operand = job.operands + 4;
        if (!((held | details->op->detached) & WGI_INPUT(which)))
            add_to_adjoint(sweep, details->in[which],
                           rules[details->op->opcode](which, held, upstream, at));
    }
    return true;
}
