/* Every elementwise op beside its exact value and slopes, in long double. */
#ifndef TOOLS_ACCURACY_REFERENCES_H
#define TOOLS_ACCURACY_REFERENCES_H

#include <wengert.h>

enum { MAX_OPERANDS = 3 };

typedef struct exact_result {
    long double value;
    long double slope[MAX_OPERANDS]; /* NaN where there is none to ask for */
    long double largest_term;        /* of a slope that is a sum crossing zero; otherwise 0 */
    long double value_term;          /* the same for the value */
} exact_result;

typedef struct reference {
    const char *name;
    size_t operands;
    double low, high; /* a range of operands where finite differences work well */
    wgt_var (*record)(const wgt_var *x);
    exact_result (*exact)(long double a, long double b, long double c);
} reference;

extern const reference references[];
extern const size_t reference_count;

#endif
