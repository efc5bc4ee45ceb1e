/* The numbers by which a program names its operations: an opcode for each elementwise op, and a
 * kernel id for each other family of ops. */
#ifndef CORE_PROGRAM_OPCODES_H
#define CORE_PROGRAM_OPCODES_H

#include <stdbool.h>
#include <stdint.h>

#include "core/program/constants.h"

/* The traits that an entry of elementwise.def can have. */
enum {
    FLOATS = 0,   /* takes only floats */
    INDICES = 4,  /* also takes indices */
    DETACH_A = 1, /* passes no gradient to its first operand */
    DETACH_B = 2,
    DETACH = DETACH_A | DETACH_B,
    LIGHT = 8,   /* takes only an instruction or two, so its loop is unrolled */
    RARE = 16,   /* is seldom what takes the time, so it shares a loop, which calls its formula */
    POLE_A = 32, /* its slope with respect to the first operand can be infinite */
    POLE_B = 64
};
/* POLE_A and POLE_B, shifted down to bits 0 and 1. */
#define POLES_OF(traits) ((traits) / POLE_A)

enum {
#define UNARY(prefix, name, ...) OP_##name,
#define BINARY UNARY
#include "core/program/elementwise.def"
    OPCODE_COUNT, /* counts elementwise.def; those below occur only in programs */

    OP_cast = OPCODE_COUNT, /* its operand in the result's type, which may be the same */
    OP_select,              /* select(c, a, b) = c != 0 ? a : b */
    OP_result,              /* one more result of the call that gave its operand */

    /* Guards in scalar code: the run fails unless the operand is nonzero, zero or finite. */
    OP_expect_true,
    OP_expect_false,
    OP_expect_finite,
    WGI_PROGRAM_OPCODES
};

/* Whether it takes an exponential, a logarithm or an angle, and so many times as long as a product.
 * elementwise.def lists those ops together. */
#define WGI_IS_TRANSCENDENTAL(opcode) ((opcode) >= OP_exp && (opcode) < OP_relu)

enum { WGI_MAX_ARITY = 3 };

typedef struct wgi_opcode_info {
    const char *name;
    uint8_t arity, traits;
} wgi_opcode_info;
extern const wgi_opcode_info wgi_opcodes[WGI_PROGRAM_OPCODES];

typedef enum wgi_kernel_id {
    WGI_NO_KERNEL,
#define PORTABLE(name) WGI_KERNEL_##name,
#define CPU_ONLY PORTABLE
#include "core/program/kernels.def"
    WGI_KERNEL_COUNT
} wgi_kernel_id;

#endif
