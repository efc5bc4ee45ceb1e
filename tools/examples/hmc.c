/* A hierarchical regression, sampled by Hamiltonian Monte Carlo. Counts in 12 groups follow a
 * negative binomial distribution, whose log mean is slope x + the group's own level. The levels are
 * normal, with a mean and a spread that are unknown too. One plan makes a whole transition: it
 * draws a momentum, takes the leapfrog steps, and accepts or rejects. */
#include <math.h>
#include <stdio.h>
#include <wengert.h>

enum { GROUPS = 12, EACH = 25, WARM_UP = 300, DRAWS = 1000, LEAPS = 25 };
enum { SLOPE, MEAN, LOG_SPREAD, LOG_SHAPE, LEVELS, UNKNOWNS = LEVELS + GROUPS };

typedef struct model {
    wgt_var x, counts; /* [EACH, GROUPS] */
    wgt_var leap;      /* the size of a step */
} model;

static wgt_var total(wgt_var x) { return wgt_sum(x, WGT_ALL_AXES); }
static wgt_var half_squares(wgt_var x) { return wgt_scale(total(wgt_square(x)), 0.5); }

/* The log of the counts' probability, less log(counts!). The variance is mean + mean^2 / shape. */
static wgt_var log_likelihood(wgt_var counts, wgt_var log_mean, wgt_var log_shape) {
    wgt_var shape = wgt_exp(log_shape), log_sum = wgt_logaddexp(log_mean, log_shape);
    wgt_var ways = wgt_sub(wgt_lgamma(wgt_add(counts, shape)), wgt_lgamma(shape));
    return wgt_add(ways, wgt_add(wgt_mul(shape, wgt_sub(log_shape, log_sum)),
                                 wgt_mul(counts, wgt_sub(log_mean, log_sum))));
}

/* Minus the log posterior. The first four unknowns have normal priors of width 2. */
static wgt_var energy(const model *m, wgt_var q) {
    wgt_var levels = wgt_slice(q, 0, LEVELS, UNKNOWNS, 1), log_spread = wgt_at(q, LOG_SPREAD);
    wgt_var scores = wgt_div(wgt_sub(levels, wgt_at(q, MEAN)), wgt_exp(log_spread));
    wgt_var prior = wgt_add(half_squares(wgt_scale(wgt_slice(q, 0, 0, LEVELS, 1), 0.5)),
                            wgt_add(half_squares(scores), wgt_scale(log_spread, GROUPS)));
    wgt_var log_mean = wgt_add(levels, wgt_mul(wgt_at(q, SLOPE), m->x));
    return wgt_sub(prior, total(log_likelihood(m->counts, log_mean, wgt_at(q, LOG_SHAPE))));
}

static void leapfrog(void *user, wgt_scan_step *step) {
    const model *m = user;
    wgt_var *q = &step->state[0], *p = &step->state[1], half = wgt_scale(m->leap, 0.5), force;
    *q = wgt_add(*q, wgt_mul(half, *p));
    wgt_gradients(energy(m, *q), q, 1, &force);
    *p = wgt_sub(*p, wgt_mul(m->leap, force));
    *q = wgt_add(*q, wgt_mul(half, *p));
}

/* out[0] is the next q, and out[1] says whether it is a new one. */
static void transition(model *m, wgt_var q, wgt_var seed, wgt_var out[2]) {
    wgt_var p = wgt_normal(seed, 0, WGT_FLOAT64, WGT_SHAPE(UNKNOWNS)), end[] = {q, p};
    m->leap = wgt_scale(wgt_uniform(seed, 1, WGT_FLOAT64, WGT_SCALAR_SHAPE), 0.06);
    wgt_scan(q.tape, leapfrog, m, LEAPS, end, 2, NULL);
    wgt_var gain = wgt_sub(wgt_add(energy(m, q), half_squares(p)),
                           wgt_add(energy(m, end[0]), half_squares(end[1])));
    out[1] = wgt_less(wgt_log(wgt_uniform(seed, 2, WGT_FLOAT64, WGT_SCALAR_SHAPE)), gain);
    out[0] = wgt_where(out[1], end[0], q);
}

/* Data from the model itself, with slope 0.7, mean 1, spread 0.5 and shape 4. */
static model simulate(wgt_tape *tape) {
    wgt_var seed = wgt_full(tape, WGT_INDEX, WGT_SCALAR_SHAPE, -1);
    wgt_var x = wgt_normal(seed, 0, WGT_FLOAT64, WGT_SHAPE(EACH, GROUPS, 1));
    wgt_var levels =
        wgt_add(wgt_constant(tape, 1),
                wgt_scale(wgt_normal(seed, 1, WGT_FLOAT64, WGT_SHAPE(GROUPS, 1)), 0.5));
    wgt_var k = wgt_arange(tape, WGT_FLOAT64, 300), log_mean = wgt_add(levels, wgt_scale(x, 0.7));
    wgt_var logits = wgt_sub(log_likelihood(k, log_mean, wgt_constant(tape, log(4))),
                             wgt_lgamma(wgt_add(k, wgt_constant(tape, 1))));
    return (model){.x = wgt_select(x, 2, 0),
                   .counts = wgt_cast(wgt_categorical(logits, seed, 2), WGT_FLOAT64)};
}

int main(void) {
    static double draws[DRAWS][UNKNOWNS];
    double q[UNKNOWNS] = {0}, accepted = 0;
    int64_t turn = 0;
    wgt_tape *tape = wgt_tape_new(NULL);
    model m = simulate(tape);
    wgt_var out[2], in[] = {wgt_tensor(tape, WGT_FLOAT64, WGT_SHAPE(UNKNOWNS), q, WGT_DATA),
                            wgt_tensor(tape, WGT_INDEX, WGT_SCALAR_SHAPE, &turn, WGT_DATA)};
    transition(&m, in[0], in[1], out);
    wgt_plan *plan = wgt_compile(tape, in, 2, out, 2, NULL);
    wgt_plan_bind(plan, 0, WGT_FLOAT64, WGT_SHAPE(UNKNOWNS), q);
    wgt_plan_bind(plan, 1, WGT_INDEX, WGT_SCALAR_SHAPE, &turn);
    for (; turn < WARM_UP + DRAWS && wgt_plan_run(plan) == WGT_OK; turn++) {
        wgt_plan_read(plan, 0, WGT_FLOAT64, q, UNKNOWNS);
        if (turn >= WARM_UP) {
            wgt_plan_read(plan, 0, WGT_FLOAT64, draws[turn - WARM_UP], UNKNOWNS);
            accepted += wgt_plan_item(plan, 1);
        }
    }

    const bool ok = turn == WARM_UP + DRAWS;
    const char *names[] = {"slope", "mean", "log spread", "log shape"};
    wgt_var all = wgt_tensor(tape, WGT_FLOAT64, WGT_SHAPE(DRAWS, UNKNOWNS), draws, WGT_DATA);
    wgt_var means = wgt_mean(all, WGT_AXES(0)), widths = wgt_std(all, WGT_AXES(0), 1);
    for (int i = 0; ok && i < LEVELS; i++)
        printf("%s: %.3f %.3f\n", names[i], wgt_item(wgt_at(means, i)),
               wgt_item(wgt_at(widths, i)));
    if (ok)
        printf("accepted: %.2f\n", accepted / DRAWS);
    fputs(plan ? wgt_plan_error(plan) : wgt_tape_error(tape), stderr);
    wgt_plan_free(plan);
    wgt_tape_free(tape);
    return !ok;
}
