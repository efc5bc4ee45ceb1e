/* Rate schedules, as ops on a step count, so that a plan does not freeze the rate. */
#include "wengert_models.h"

#include <math.h>

#include "core/base/sized.h"

static const char *fault_in(const wgt_schedule *schedule) {
    if ((unsigned)schedule->curve > WGT_CURVE_COSINE)
        return "unknown curve";
    if (schedule->warmup < 0)
        return "warmup must not be negative";
    if (schedule->curve == WGT_CURVE_FLAT)
        return schedule->steps || schedule->factor != 0 ? "steps and factor need a curve" : NULL;
    if (schedule->steps < 1)
        return "steps must be 1 or more";
    if (!isfinite(schedule->factor) || schedule->factor < 0)
        return "factor must be finite and not negative";
    if (schedule->curve == WGT_CURVE_STAIRS && schedule->factor == 0)
        return "stairs need a factor above 0";
    return NULL;
}

/* The curve's value at progress * steps after the warm-up. */
static wgt_var curve_at(const wgt_schedule *schedule, wgt_var progress) {
    wgt_tape *tape = progress.tape;
    wgt_var factor = wgt_constant(tape, schedule->factor);
    if (schedule->curve == WGT_CURVE_STAIRS)
        return wgt_pow(factor, wgt_cast(wgt_cast(progress, WGT_INDEX), WGT_FLOAT64));

    wgt_var one = wgt_constant(tape, 1), done = wgt_min(progress, one);
    const double half_pi = 1.57079632679489661923; /* (1 + cos(pi p)) / 2 = cos(pi p / 2)^2 */
    wgt_var left = schedule->curve == WGT_CURVE_LINEAR
                       ? wgt_sub(one, done)
                       : wgt_square(wgt_cos(wgt_scale(done, half_pi)));
    return wgt_add(factor, wgt_scale(left, 1 - schedule->factor));
}

static wgt_var factor_at(const wgt_schedule *schedule, wgt_var step) {
    wgt_tape *tape = step.tape;
    wgt_var now = wgt_cast(step, WGT_FLOAT64), one = wgt_constant(tape, 1);
    wgt_var ramp = wgt_constant(tape, fmax((double)schedule->warmup, 1));
    wgt_var warmup = wgt_min(wgt_div(wgt_add(now, one), ramp), one);
    if (schedule->curve == WGT_CURVE_FLAT)
        return warmup;
    wgt_var since = wgt_relu(wgt_sub(now, wgt_constant(tape, (double)schedule->warmup)));
    wgt_var progress = wgt_div(since, wgt_constant(tape, (double)schedule->steps));
    return wgt_mul(warmup, curve_at(schedule, progress));
}

wgt_var wgt_schedule_at(const wgt_schedule *schedule, wgt_var step) {
    wgt_schedule known;
    const char *fault = wgi_copy_sized(&known, sizeof known, schedule);
    if (!fault)
        fault = fault_in(&known);
    return fault ? wgt_fail(step.tape, WGT_ERROR_ARGUMENT, "schedule: %s", fault)
                 : factor_at(&known, step);
}
