/* The elementwise ops on bare doubles, as inline functions op_NAME. They call the C library. */
#ifndef CORE_BACKENDS_CPU_SCALAR_OPS_H
#define CORE_BACKENDS_CPU_SCALAR_OPS_H

#define WGI_SET plain
#define WGI_BITS 64
#define WGI_LIBM
#include "core/backends/cpu/vector/formulas.h"
#include "core/program/opcodes.h"

/* value_of_NAME is the same with two operands, of which a unary op ignores the second. A long
 * formula is not worth a copy at each use, so it calls wgi_scalar_NAME, which scalars.c has. */
#define UNARY(prefix, name, traits, value, ...)                                                    \
    VALUE_OF(name, value)                                                                          \
    static inline double op_##name(double a) { return value_of_##name(a, a); }
#define BINARY(prefix, name, traits, value, ...)                                                   \
    VALUE_OF(name, value)                                                                          \
    static inline double op_##name(double a, double b) { return value_of_##name(a, b); }
#define VALUE_OF(name, value)                                                                      \
    double wgi_scalar_##name(double a, double b);                                                  \
    static inline double formula_of_##name(double a, double b) { return (void)b, (value); }        \
    static inline double value_of_##name(double a, double b) {                                     \
        return WGI_IS_TRANSCENDENTAL(OP_##name) ? wgi_scalar_##name(a, b)                          \
                                                : formula_of_##name(a, b);                         \
    }
#include "core/program/elementwise.def"

#endif
