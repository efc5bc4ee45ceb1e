/* Swings a pole up with the least effort, by Ipopt. Each of Ipopt's callbacks replays a plan, and
 * the sparse Jacobian and Hessian come with the patterns that it asks for.
 *
 *   cart_pole [INTERVALS] */
#include <IpStdCInterface.h>
#include <math.h>
#include <stdlib.h>

#include "cart_pole_model.h"

enum { COST, GRADIENT, DEFECTS, JACOBIAN, HESSIAN, PLANS };

typedef struct problem {
    wgt_var in[3]; /* z, the multipliers of the defects, and that of the cost */
    wgt_sparse jacobian, hessian;
    wgt_plan *plans[PLANS];
} problem;

static void compile(problem *p, wgt_tape *tape, const double *z, int64_t n) {
    p->in[0] = wgt_tensor(tape, WGT_FLOAT64, WGT_SHAPE(5 * n + 4), z, WGT_VARIABLE);
    p->in[1] = wgt_tensor(tape, WGT_FLOAT64, WGT_SHAPE(4, n), z, WGT_DATA);
    p->in[2] = wgt_tensor(tape, WGT_FLOAT64, WGT_SCALAR_SHAPE, z, WGT_DATA);
    wgt_var out[PLANS] = {[COST] = effort(p->in[0], n), [DEFECTS] = defects(p->in[0], n)};
    wgt_var lagrangian = wgt_add(wgt_mul(p->in[2], out[COST]),
                                 wgt_sum(wgt_mul(p->in[1], out[DEFECTS]), WGT_ALL_AXES));
    wgt_gradients(out[COST], p->in, 1, &out[GRADIENT]);
    p->jacobian = wgt_sparse_jacobian(out[DEFECTS], p->in, 1);
    p->hessian = wgt_sparse_hessian(lagrangian, p->in, 1, WGT_LOWER_PART);
    out[JACOBIAN] = p->jacobian.values, out[HESSIAN] = p->hessian.values;
    for (int i = 0; i < PLANS; i++)
        p->plans[i] = wgt_compile(tape, p->in, i == HESSIAN ? 3 : 1, &out[i], 1, NULL);
}

static Bool run(const problem *p, int which, const Number *z, Number *out, Index count) {
    wgt_plan *plan = p->plans[which];
    wgt_plan_bind(plan, 0, WGT_FLOAT64, wgt_shape_of(p->in[0]), z);
    return !wgt_plan_run(plan) && !wgt_plan_read(plan, 0, WGT_FLOAT64, out, (size_t)count);
}

static Bool give_pattern(const wgt_sparse *matrix, Index *rows, Index *cols, Index count) {
    int64_t *wide = malloc((size_t)count * sizeof *wide);
    for (int side = 0; wide && side < 2; side++) {
        wgt_read(side ? matrix->cols : matrix->rows, WGT_INDEX, wide, (size_t)count);
        for (Index i = 0; i < count; i++)
            (side ? cols : rows)[i] = (Index)wide[i];
    }
    const Bool has_memory = wide != NULL;
    free(wide);
    return has_memory;
}

/* NOLINTBEGIN(readability-non-const-parameter): the types are Ipopt's */
static Bool cost(Index n, Number *z, Bool is_new, Number *out, UserDataPtr p) {
    return (void)n, (void)is_new, run(p, COST, z, out, 1);
}

static Bool gradient(Index n, Number *z, Bool is_new, Number *out, UserDataPtr p) {
    return (void)is_new, run(p, GRADIENT, z, out, n);
}

static Bool constraints(Index n, Number *z, Bool is_new, Index m, Number *out, UserDataPtr p) {
    return (void)n, (void)is_new, run(p, DEFECTS, z, out, m);
}

static Bool jacobian(Index n, Number *z, Bool is_new, Index m, Index count, Index *rows,
                     Index *cols, Number *out, UserDataPtr user) {
    const problem *p = user;
    (void)n, (void)is_new, (void)m;
    return out ? run(p, JACOBIAN, z, out, count) : give_pattern(&p->jacobian, rows, cols, count);
}

static Bool hessian(Index n, Number *z, Bool is_new, Number weight, Index m, Number *multipliers,
                    Bool are_new, Index count, Index *rows, Index *cols, Number *out,
                    UserDataPtr user) {
    const problem *p = user;
    (void)n, (void)is_new, (void)m, (void)are_new;
    if (!out)
        return give_pattern(&p->hessian, rows, cols, count);
    wgt_plan_bind(p->plans[HESSIAN], 1, WGT_FLOAT64, wgt_shape_of(p->in[1]), multipliers);
    wgt_plan_bind(p->plans[HESSIAN], 2, WGT_FLOAT64, WGT_SCALAR_SHAPE, &weight);
    return run(p, HESSIAN, z, out, count);
}
/* NOLINTEND(readability-non-const-parameter) */

/* It starts at rest, hanging, and must end at rest, upright and 1 m on. The guess is a
 * straight line. */
static void guess_and_bound(int n, double *z, double *low, double *high) {
    const double first[] = {0, 0, M_PI, 0}, last[] = {1, 0, 0, 0};
    for (int at = 0; at < 5 * n + 4; at++) {
        const int i = at / (n + 1), k = at % (n + 1);
        z[at] = i < 4 ? first[i] + (last[i] - first[i]) * k / n : 0;
        low[at] = i == 4 ? -20 : k % n ? -INFINITY : z[at];
        high[at] = i == 4 ? 20 : k % n ? INFINITY : z[at];
    }
}

static bool solve(problem *p, int n, double *z, double *low, double *high, double *zeros) {
    const Index entries[] = {(Index)wgt_size(p->jacobian.values),
                             (Index)wgt_size(p->hessian.values)};
    printf("jacobian: %d entries in %d sweeps\n", entries[0], (int)p->jacobian.sweeps);
    printf("hessian: %d entries in %d sweeps\n", entries[1], (int)p->hessian.sweeps);
    IpoptProblem ipopt =
        CreateIpoptProblem(5 * n + 4, low, high, 4 * n, zeros, zeros, entries[0], entries[1], 0,
                           cost, constraints, gradient, jacobian, hessian);
    AddIpoptIntOption(ipopt, "print_level", 0);
    double least = NAN, worst = 0;
    const int status = IpoptSolve(ipopt, z, zeros, &least, NULL, NULL, NULL, p);
    FreeIpoptProblem(ipopt);
    for (int i = 0; i < 4 * n; i++)
        worst = fmax(worst, fabs(zeros[i]));
    printf("status: %d\neffort: %.4f\nlargest defect: %.1e\n", status, least, worst);
    return status == Solve_Succeeded;
}

int main(int argc, char **argv) {
    const long n = argc > 1 ? strtol(argv[1], NULL, 10) : 2000;
    if (n < 2 || n >= 1000000)
        return fputs("cart_pole: give 2 to 999,999 intervals\n", stderr), 2;
    const size_t size = 5 * (size_t)n + 4;
    double *z = calloc(4 * size, sizeof *z); /* then its two bounds, and the defects' */
    if (!z)
        return fputs("cart_pole: out of memory\n", stderr), 1;
    guess_and_bound((int)n, z, z + size, z + 2 * size);
    wgt_tape *tape = wgt_tape_new(&(wgt_options){.size = sizeof(wgt_options), .deferred = 1});
    problem p;
    compile(&p, tape, z, n);
    const bool ok =
        !wgt_tape_status(tape) && solve(&p, (int)n, z, z + size, z + 2 * size, z + 3 * size);
    fputs(wgt_tape_error(tape), stderr);
    for (int i = 0; i < PLANS; i++)
        wgt_plan_free(p.plans[i]);
    wgt_tape_free(tape);
    free(z);
    return !ok;
}
