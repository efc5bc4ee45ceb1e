/* The interpreter of scalar code, with one loop for each opcode. */
#include "core/backends/cpu/scalars.h"

#include "core/backends/cpu/kernels/cpu_only.h"
#include "core/backends/cpu/scalar_ops.h"
#include "core/base/integers.h"

#include <math.h>
#include <string.h>

#define UNARY(prefix, name, ...)                                                                   \
    __attribute__((noinline)) double wgi_scalar_##name(double a, double b) {                       \
        return formula_of_##name(a, b);                                                            \
    }
#define BINARY UNARY
#include "core/program/elementwise.def"

static double (*const functions[OPCODE_COUNT])(double, double) = {
#define UNARY(prefix, name, ...) wgi_scalar_##name,
#define BINARY UNARY
#include "core/program/elementwise.def"
};

double wgi_scalar_value(unsigned opcode, double a, double b) {
    return opcode == OP_cast ? a : functions[opcode](a, b);
}

/* Runs one opcode `repeats` times. Each time it takes from `at` the slot of the result and then
 * those of the inputs. Returns the first slot number that it has not used, or NULL if a guard
 * fails. */
typedef const uint32_t *repeater(const uint32_t *at, size_t repeats, double *slots);

#define REPEAT(type, arity, value)                                                                 \
    for (const uint32_t *end = at + repeats * (1 + (arity)); at < end; at += 1 + (arity)) {        \
        wgi_prefetch(at, WGI_PREFETCH_BYTES);                                                      \
        slots[at[0]] = (type)(value);                                                              \
    }                                                                                              \
    return at;
#define REPEATER(name, arity, value)                                                               \
    static const uint32_t *repeat_##name(const uint32_t *at, size_t repeats, double *slots) {      \
        REPEAT(double, arity, value)                                                               \
    }                                                                                              \
    static const uint32_t *repeat_single_##name(const uint32_t *at, size_t repeats,                \
                                                double *slots) {                                   \
        REPEAT(float, arity, value)                                                                \
    }
#define UNARY(prefix, name, ...) REPEATER(name, 1, op_##name(slots[at[1]]))
#define BINARY(prefix, name, ...) REPEATER(name, 2, op_##name(slots[at[1]], slots[at[2]]))
#include "core/program/elementwise.def"
REPEATER(cast, 1, slots[at[1]])
REPEATER(select, 3, slots[at[1]] != 0 ? slots[at[2]] : slots[at[3]])

/* A guard has a slot for a result, like any instruction, but writes nothing there. */
#define GUARD(name, holds)                                                                         \
    static const uint32_t *repeat_##name(const uint32_t *at, size_t repeats, double *slots) {      \
        for (const uint32_t *end = at + 2 * repeats; at < end; at += 2)                            \
            if (!(holds))                                                                          \
                return NULL;                                                                       \
        return at;                                                                                 \
    }
/* NOLINTBEGIN(readability-non-const-parameter): they have the type of a repeater */
GUARD(expect_true, slots[at[1]] != 0)
GUARD(expect_false, slots[at[1]] == 0)
GUARD(expect_finite, isfinite(slots[at[1]]))
/* NOLINTEND(readability-non-const-parameter) */

/* Words the error of the guard `failed`, whose operands start at `at`. */
static wgt_status refuse(const wgi_scalar_code *job, const wgi_instruction *failed,
                         const uint32_t *at) {
    if (failed->opcode != OP_expect_finite)
        return wgi_refuse_branch(failed->opcode == OP_expect_true, job->error);
    size_t passed = 0;
    for (const wgi_instruction *each = job->code; each < failed; each++)
        passed += each->opcode == OP_expect_finite ? each->repeats : 0;
    for (; isfinite(job->slots[at[1]]); at += 2)
        passed++;
    const char *what = job->descriptions;
    while (passed--)
        what += wgi_round_up(strlen(what) + 1, sizeof(int64_t));
    return wgi_refuse_nonfinite(what, 0, job->slots[at[1]], job->error);
}

/* The ops that call a function anyway share one loop. */
static const uint32_t *repeat_calls(const wgi_instruction *code, const uint32_t *at,
                                    double *slots) {
    double (*const f)(double, double) = functions[code->opcode];
    const size_t arity = wgi_opcodes[code->opcode].arity, repeats = code->repeats;
    if (code->type == WGT_FLOAT32) {
        REPEAT(float, arity, f(slots[at[1]], slots[at[arity]]))
    }
    REPEAT(double, arity, f(slots[at[1]], slots[at[arity]]))
}

wgt_status wgi_run_scalar_code(const void *work) {
    /* By opcode and type. */
    static repeater *const repeaters[WGI_PROGRAM_OPCODES][2] = {
#define OWN(opcode, loop) (WGI_IS_TRANSCENDENTAL(opcode) ? NULL : (loop))
#define UNARY(prefix, name, ...)                                                                   \
    {OWN(OP_##name, repeat_##name), OWN(OP_##name, repeat_single_##name)},
#define BINARY UNARY
#include "core/program/elementwise.def"
        [OP_cast] = {repeat_cast, repeat_single_cast},
        [OP_select] = {repeat_select, repeat_single_select},
        [OP_expect_true] = {repeat_expect_true},
        [OP_expect_false] = {repeat_expect_false},
        [OP_expect_finite] = {repeat_expect_finite}};
    const wgi_scalar_code *job = work;
    const uint32_t *operands = job->operands;
    double *slots = job->slots;
    for (const wgi_instruction *code = job->code, *end = code + job->count; code < end; code++) {
        repeater *const own = repeaters[code->opcode][code->type];
        const uint32_t *next =
            own ? own(operands, code->repeats, slots) : repeat_calls(code, operands, slots);
        if (own && !next)
            return refuse(job, code, operands);
        operands = next;
    }
    return WGT_OK;
}
