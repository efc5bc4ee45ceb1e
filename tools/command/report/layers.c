/* Each layer's gradient, update and idle units over the run, as a line in a chart of SVG. */
#include <math.h>
#include <stddef.h>

#include "tools/command/report/sections.h"
#include "tools/command/report/timeline.h"
#include "tools/command/support/text.h"

enum { WIDE = 400, LEFT = 44, RIGHT = 338, TOP = 10, LEAST_HEIGHT = 200, MARGIN = 42 };
enum { LABEL_HEIGHT = 14, MOST_LABELS = 24, MOST_TICKS = 6 };

/* One outlier, as from a run that diverges, must not flatten all the lines. */
enum { LOWEST_POWER = -30, HIGHEST_POWER = 12 };

static const double healthy_update = 1e-3;

typedef struct chart {
    FILE *page;
    timeline time;
    size_t field, layers; /* the offset in a layer_reading, and how many layers have it */
    bool is_log;          /* otherwise the values are shares */
    double guide;         /* a value to mark, or 0 */
    int low, high, step;  /* of the axis: powers of ten, or per cent */
    bool has_zero;        /* a log axis then has an extra tick at its foot, for 0 */
    double bottom;
} chart;

static double value_at(const chart *c, size_t probe, size_t layer) {
    return *(const double *)((const char *)&readings_at(c->time.monitor, probe)[layer] + c->field);
}

static double y_of_level(const chart *c, double level) {
    return c->bottom - (c->bottom - TOP) * (level - c->low) / (c->high - c->low);
}

static double y_of(const chart *c, double value) {
    if (!c->is_log)
        return y_of_level(c, 100 * value);
    const double lowest = c->low + (c->has_zero ? c->step : 0);
    return y_of_level(c, value > 0 ? fmin(fmax(log10(value), lowest), c->high) : c->low);
}

/* ---- The axes ---------------------------------------------------------------------------- */

static int power_within(double power) {
    return (int)fmin(fmax(power, LOWEST_POWER), HIGHEST_POWER);
}

static void fit_log_axis(chart *c) {
    double least = c->guide > 0 ? c->guide : INFINITY, most = c->guide;
    for (size_t i = 0; i < c->time.monitor->count * c->layers; i++) {
        const double value = value_at(c, i / c->layers, i % c->layers);
        c->has_zero |= value == 0;
        if (value > 0 && isfinite(value)) {
            least = fmin(least, value);
            most = fmax(most, value);
        }
    }
    c->high = most > 0 ? power_within(ceil(log10(most))) : 0;
    const int span = c->high - power_within(floor(log10(least)));
    c->step = span > 0 ? (span + MOST_TICKS - 1) / MOST_TICKS : 1;
    const int ticks = span > 0 ? (span + c->step - 1) / c->step : 1;
    c->low = c->high - (ticks + c->has_zero) * c->step;
}

static void put_axes(const chart *c) {
    for (int level = c->low; level <= c->high; level += c->step) {
        const double y = y_of_level(c, level);
        fprintf(c->page,
                "<path class='grid' d='M%d %.1fH%d'/><text x='%d' y='%.1f' text-anchor='end'>",
                LEFT, y, RIGHT, LEFT - 6, y + 4);
        if (!c->is_log)
            fprintf(c->page, "%d%%", level);
        else if (c->has_zero && level == c->low)
            fputc('0', c->page);
        else
            put_power_of_ten(c->page, level);
        fputs("</text>\n", c->page);
    }
    if (c->guide > 0)
        fprintf(c->page, "<path class='guide' d='M%d %.1fH%d'/>", LEFT, y_of(c, c->guide), RIGHT);
    put_iterations(c->page, &c->time, c->bottom + 18);
    fprintf(c->page, "<text x='%d' y='%.0f' text-anchor='middle'>%s</text>\n", (LEFT + RIGHT) / 2,
            c->bottom + MARGIN - 6, timeline_name(c->time.monitor));
}

/* ---- The labels -------------------------------------------------------------------------- */

/* The last probe with a value for this layer, or the number of probes if none has one. */
static size_t end_of_line(const chart *c, size_t layer) {
    size_t probe = c->time.monitor->count;
    while (probe > 0 && !isfinite(value_at(c, probe - 1, layer)))
        probe--;
    return probe > 0 ? probe - 1 : c->time.monitor->count;
}

static bool has_label(const chart *c, size_t layer) {
    const size_t every = 1 + (c->layers - 1) / (MOST_LABELS - 1);
    return (layer % every == 0 || layer + 1 == c->layers) &&
           end_of_line(c, layer) < c->time.monitor->count;
}

/* Puts each label level with the end of its line, and then moves them apart, in the same order.
 * Returns their number. */
static size_t place_labels(const chart *c, double *y) {
    size_t order[MAX_LIST + 1], count = 0;
    for (size_t layer = 0; layer < c->layers; layer++) {
        if (!has_label(c, layer))
            continue;
        y[layer] = y_of(c, value_at(c, end_of_line(c, layer), layer));
        size_t position = count++;
        for (; position > 0 && y[order[position - 1]] >= y[layer]; position--)
            order[position] = order[position - 1];
        order[position] = layer;
    }
    for (size_t i = 1; i < count; i++)
        y[order[i]] = fmax(y[order[i]], y[order[i - 1]] + LABEL_HEIGHT);
    for (size_t i = count; i-- > 0;)
        y[order[i]] = fmin(y[order[i]], i + 1 < count ? y[order[i + 1]] - LABEL_HEIGHT : c->bottom);
    return count;
}

/* ---- The lines --------------------------------------------------------------------------- */

static void put_line(const chart *c, size_t layer, const double *label_y) {
    const monitor *w = c->time.monitor;
    const layer_name name = name_of_layer(w->model, layer);
    const size_t end = end_of_line(c, layer);
    if (end == w->count)
        return;
    const double last = value_at(c, end, layer), x = x_of_probe(&c->time, end), y = y_of(c, last);
    fputs("<g class='layer'", c->page);
    put_layer_color(c->page, w->model, layer);
    fprintf(c->page, "><title>%s: %.3g%s</title><polyline points='", name.text,
            c->is_log ? last : 100 * last, c->is_log ? "" : "%");
    for (size_t probe = 0; probe <= end; probe++)
        if (isfinite(value_at(c, probe, layer)))
            fprintf(c->page, "%.1f,%.1f ", x_of_probe(&c->time, probe),
                    y_of(c, value_at(c, probe, layer)));
    fprintf(c->page, "'/><circle cx='%.1f' cy='%.1f' r='2.5'/>", x, y);
    if (has_label(c, layer))
        fprintf(c->page, "<path d='M%.1f %.1fL%d %.1f'/><text x='%d' y='%.1f'>%s</text>", x, y,
                RIGHT + 15, label_y[layer], RIGHT + 18, label_y[layer] + 4, name.text);
    fputs("</g>\n", c->page);
}

static void put_chart(chart c, const char *title, const char *note) {
    double label_y[MAX_LIST + 1];
    const double labels = fmin((double)layer_count(c.time.monitor->model), MOST_LABELS);
    c.bottom = TOP + fmax(LEAST_HEIGHT, labels * LABEL_HEIGHT);
    if (c.is_log)
        fit_log_axis(&c);
    if (place_labels(&c, label_y) == 0)
        return;
    fprintf(c.page,
            "<div><h3>%s</h3><svg viewBox='0 0 %d %.0f' role='img' aria-label='%s by layer'>\n",
            title, WIDE, c.bottom + MARGIN, title);
    put_axes(&c);
    for (size_t layer = 0; layer < c.layers; layer++)
        put_line(&c, layer, label_y);
    fprintf(c.page, "</svg><small>%s</small></div>\n", note);
}

static void put_idle_chart(chart c, const recipe *r) {
    c.field = offsetof(layer_reading, idle);
    c.layers = r->hidden.count;
    c.is_log = false;
    c.high = 100;
    c.step = 25;
    if (is_bounded(r->activation))
        put_chart(c, "Saturated units",
                  "The outputs in the flat tails, where the slope is under a tenth of its peak.");
    else if (r->activation != NO_ACTIVATION)
        put_chart(c, "Dead units",
                  "The units or channels that are off for every sample. A relu that is off passes "
                  "no gradient, so it seldom comes back.");
}

static void put_charts(FILE *page, const monitor *w) {
    chart c = {page, {w, LEFT, RIGHT}, .layers = layer_count(w->model), .is_log = true};
    c.field = offsetof(layer_reading, gradient);
    put_chart(c, "Gradient norm",
              "Of each layer's weights, without --reg. Lines that lie far below the last layer's "
              "are vanishing gradients.");
    chart updates = c;
    updates.field = offsetof(layer_reading, update);
    updates.guide = healthy_update;
    put_chart(updates, "Update over weight",
              "How far one step of the optimizer moves the weights, over their norm. Near the "
              "dashed line is healthy; far below it, a layer stands still.");
    put_idle_chart(c, &w->model->recipe);
    c.field = offsetof(layer_reading, signal);
    c.layers--;
    put_chart(c, "Differences between samples",
              "The standard deviation of a unit's activation over the batch. Where it fades, all "
              "samples look alike to the next layer.");
}

void put_layers(FILE *page, const monitor *w) {
    if (w->count == 0)
        return;
    fprintf(page,
            "<section id='layers'><h2>Layer by layer</h2>\n<p>Measured %zu time%s on one batch of "
            "%s training samples",
            w->count, w->count == 1 ? "" : "s", text_of_count(probe_size(w->model, w->train)).text);
    if (w->steps[0] > 0)
        fprintf(page, ", since the run was resumed after iteration %s",
                text_of_count(w->steps[0]).text);
    fputs(".</p>\n<div class='pair charts'>\n", page);
    put_charts(page, w);
    fputs("</div></section>\n", page);
}
