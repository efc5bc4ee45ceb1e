/* The loss and the accuracy over the epochs, as SVG. */
#include <math.h>
#include <stddef.h>

#include "tools/command/report/sections.h"

enum { WIDE = 480, HIGH = 280, LEFT = 62, RIGHT = 470, TOP = 10, BOTTOM = 240 };
enum { MOST_DOTS = 40, MOST_POINTS = 1000 };

typedef struct axis {
    double low, high, step;
} axis;

typedef struct chart {
    FILE *page;
    const journal *journal;
    size_t fields[2]; /* the offsets in an epoch_result, of training and of validation */
    double scale, ceiling;
    const char *unit, *note;
    axis x, y;
} chart;

static double value_at(const chart *c, int series, int64_t epoch) {
    const char *result = (const char *)&results_of(c->journal)[epoch];
    return c->scale * *(const double *)(result + c->fields[series]);
}

/* 1, 2 or 5 times a power of ten, for up to `most` ticks. */
static double step_for(double span, double most) {
    double power = pow(10, floor(log10(span / most))), rough = span / most / power;
    return power * (rough <= 1 ? 1 : rough <= 2 ? 2 : rough <= 5 ? 5 : 10);
}

static axis axis_over(double low, double high) {
    if (high - low < 1e-3 * high || high <= 0) { /* a flat line still needs a scale */
        high = high > 0 ? high : 1;
        low = 0;
    }
    double step = step_for(high - low, 6);
    return (axis){floor(low / step) * step, ceil(high / step) * step, step};
}

static double x_of(const chart *c, double epoch) {
    return LEFT + (RIGHT - LEFT) * epoch / c->x.high;
}

static double y_of(const chart *c, double value) {
    return BOTTOM - (BOTTOM - TOP) * (fmax(fmin(value, c->y.high), c->y.low) - c->y.low) /
                        (c->y.high - c->y.low);
}

static void put_axes(const chart *c) {
    for (int i = 0; i <= lround((c->y.high - c->y.low) / c->y.step); i++) {
        double value = c->y.low + i * c->y.step, y = y_of(c, value);
        fprintf(c->page,
                "<path class='grid' d='M%d %.1fH%d'/>"
                "<text x='%d' y='%.1f' text-anchor='end'>%.4g%s</text>\n",
                LEFT, y, RIGHT, LEFT - 6, y + 4, value, c->unit);
    }
    for (int i = 0; i * c->x.step <= c->x.high; i++)
        fprintf(c->page, "<text x='%.1f' y='%d' text-anchor='middle'>%.0f</text>\n",
                x_of(c, i * c->x.step), BOTTOM + 18, i * c->x.step);
    fprintf(c->page, "<text x='%d' y='%d' text-anchor='middle'>epoch</text>\n", (LEFT + RIGHT) / 2,
            HIGH - 4);
}

static void put_series(const chart *c, int series) {
    int64_t epochs = epochs_in(c->journal);
    fprintf(c->page, "<g class='%s'><polyline points='", series ? "held" : "train");
    for (int64_t i = 0; i < epochs; i++)
        fprintf(c->page, "%.1f,%.1f ", x_of(c, (double)i + 1), y_of(c, value_at(c, series, i)));
    fputs("'/>\n", c->page);
    for (int64_t i = epochs <= MOST_DOTS ? 0 : epochs - 1; i < epochs; i++)
        fprintf(c->page,
                "<circle cx='%.1f' cy='%.1f' r='3.5'><title>epoch %.0f: %.4g%s</title></circle>\n",
                x_of(c, (double)i + 1), y_of(c, value_at(c, series, i)), (double)i + 1,
                value_at(c, series, i), c->unit);
    fputs("</g>\n", c->page);
}

static void put_fine_curve(const chart *c, const curve_point *points, size_t count) {
    fputs("<g class='train faint'><polyline points='", c->page);
    for (size_t i = 0; i < count; i += 1 + count / MOST_POINTS)
        fprintf(c->page, "%.1f,%.1f ", x_of(c, points[i].epoch), y_of(c, points[i].loss));
    fputs("'/></g>\n", c->page);
}

static void fit_axes(chart *c, const curve_point *points, size_t count) {
    double low = INFINITY, high = 0, epochs = (double)epochs_in(c->journal);
    for (int64_t i = 0; i < 2 * epochs_in(c->journal); i++) { /* fmin and fmax pass over NaN */
        low = fmin(low, value_at(c, (int)(i % 2), i / 2));
        high = fmax(high, value_at(c, (int)(i % 2), i / 2));
    }
    for (size_t i = 0; i < count; i++) {
        low = fmin(low, points[i].loss);
        high = fmax(high, points[i].loss);
        epochs = fmax(epochs, ceil(points[i].epoch)); /* a run may end within an epoch */
    }
    c->x = (axis){0, epochs, fmax(step_for(epochs, 10), 1)};
    /* A spike would flatten all the rest, and a narrow axis would make noise look like a gap. */
    const double worst_end =
        fmax(value_at(c, 0, epochs_in(c->journal) - 1), value_at(c, 1, epochs_in(c->journal) - 1));
    if (count)
        high = fmin(high,
                    4 * fmax(c->journal->now.first_loss, fmin(worst_end, points[count - 1].loss)));
    const double margin = fmax(0.1 * high - (high - low), 0) / 2;
    c->y = axis_over(fmax(fmin(low, high) - margin, 0), fmin(high + margin, c->ceiling));
}

static void put_chart(chart *c, const char *title, const curve_point *points, size_t count) {
    int64_t last = epochs_in(c->journal) - 1;
    bool validates = !isnan(value_at(c, 1, last));
    fit_axes(c, points, count);
    fprintf(c->page, "<section><h2>%s</h2><p><span class='train'>&#9679;</span> training %.3g%s",
            title, value_at(c, 0, last), c->unit);
    if (validates)
        fprintf(c->page, " &ensp;<span class='held'>&#9679;</span> validation %.3g%s",
                value_at(c, 1, last), c->unit);
    fprintf(c->page, "</p><svg viewBox='0 0 %d %d' role='img' aria-label='%s by epoch'>\n", WIDE,
            HIGH, title);
    put_axes(c);
    put_fine_curve(c, points, count);
    put_series(c, 0);
    if (validates)
        put_series(c, 1);
    fprintf(c->page, "</svg><small>%s</small></section>\n", c->note);
}

void put_curves(FILE *page, const journal *j, const recipe *r) {
    chart loss = {page,
                  j,
                  {offsetof(epoch_result, loss), offsetof(epoch_result, validation_loss)},
                  .scale = 1,
                  .ceiling = INFINITY,
                  .unit = ""};
    chart accuracy = {
        page,
        j,
        {offsetof(epoch_result, accuracy), offsetof(epoch_result, validation_accuracy)},
        .scale = 100,
        .ceiling = 100,
        .unit = "%"};
    loss.note = "A training dot is its epoch's mean, and the faint line follows the steps. A spike "
                "is cut off at the top.";
    accuracy.note = r->model != TWO_LAYER
                        ? "Training is scored batch by batch, with any flips and shifts."
                        : "Both are scored at the end of each epoch.";
    fputs("<div class='pair'>\n", page);
    put_chart(&loss, "Loss", (const curve_point *)j->curve.data,
              j->curve.size / sizeof(curve_point));
    put_chart(&accuracy, is_regression(r) ? "Explained variance" : "Accuracy", NULL, 0);
    fputs("</div>\n", page);
}
