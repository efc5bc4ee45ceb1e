/* Times the code that peers/casadi_cart_pole.py writes, on the numbers of science/sparse.c. */
#include <math.h>
#include <stdio.h>

#include "tools/benchmark/native/casadi_call.h"

/* The rows, the columns, where each column starts, and the row of each entry. */
const long long *generated_sparsity_out(long long which);

int main(int argc, char **argv) {
    const long long *pattern = generated_sparsity_out(0), cols = pattern[1], *starts = pattern + 2;
    const long long *rows = starts + cols + 1;
    double *z = calloc((size_t)(cols + starts[cols]), sizeof *z), sum = 0;
    if (!z)
        return 1;
    for (long long i = 0; i < cols; i++)
        z[i] = 2 * sin((double)i);
    const casadi_call call = {.inputs = {z, z}, .outputs = {z + cols}};
    const double microseconds = time_generated(call, argc == 2 ? argv[1] : NULL);
    for (long long col = 0; col < cols; col++)
        for (long long at = starts[col]; at < starts[col + 1]; at++)
            sum += z[cols + at] * (2 + cos((double)(rows[at] + 2 * col)));
    printf("checksum %.15g\nmicroseconds %.3f\n", sum, microseconds);
    free(z);
    return microseconds < 0;
}
