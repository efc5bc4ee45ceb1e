/* A regression's predictions against their labels, as SVG. */
#include <math.h>

#include "tools/command/report/sections.h"
#include "tools/command/support/text.h"

enum { SIDE = 400, LEFT = 70, TOP = 10, MOST_DOTS = 1000 };

static double share_of_range(value_range range, double value) {
    return range.high > range.low ? (value - range.low) / (range.high - range.low) : 0.5;
}

static value_range range_of_dots(const evaluation *e) {
    value_range range = {INFINITY, -INFINITY};
    for (int64_t i = 0; i < spread_count(e->part, MOST_DOTS); i++) {
        const int64_t at = spread_index(e->part, MOST_DOTS, i);
        const double label = label_value(e->part.labels, at), guess = e->predictions[at].guess;
        range = (value_range){fmin(range.low, fmin(label, guess)),
                              fmax(range.high, fmax(label, guess))};
    }
    return range;
}

static void put_axes(FILE *page, value_range range) {
    fprintf(page, "<path class='grid' fill='none' d='M%d %dv%dh%dm0 -%dl-%d %d'/>\n", LEFT, TOP,
            SIDE, SIDE, SIDE, SIDE, SIDE);
    for (int half = 0; half <= 2; half++) {
        const double value = range.low + half * (range.high - range.low) / 2;
        fprintf(page,
                "<text x='%d' y='%d' text-anchor='end'>%.4g</text>"
                "<text x='%d' y='%d' text-anchor='middle'>%.4g</text>\n",
                LEFT - 6, TOP + SIDE - half * SIDE / 2 + 4, value, LEFT + half * SIDE / 2,
                TOP + SIDE + 18, value);
    }
}

void put_scatter(FILE *page, const evaluation *e) {
    const value_range range = range_of_dots(e);
    fprintf(page,
            "<div class='pair'><section><h2>Predictions</h2>\n<p>Each dot is one of %s %s samples, "
            "with its ",
            text_of_count(spread_count(e->part, MOST_DOTS)).text, e->name);
    put_html(page, e->model->classes.names[0]);
    fprintf(page,
            " across and the prediction up. Those on the line are exact.</p>\n"
            "<svg viewBox='0 0 %d %d' role='img' aria-label='Predictions against labels'>\n",
            LEFT + SIDE + 40, TOP + SIDE + 24);
    put_axes(page, range);
    fputs("<g class='held'>\n", page);
    for (int64_t i = 0; i < spread_count(e->part, MOST_DOTS); i++) {
        const int64_t at = spread_index(e->part, MOST_DOTS, i);
        fprintf(page, "<circle cx='%.1f' cy='%.1f' r='2.5'/>\n",
                LEFT + SIDE * share_of_range(range, label_value(e->part.labels, at)),
                TOP + SIDE * (1 - share_of_range(range, e->predictions[at].guess)));
    }
    fputs("</g></svg></section></div>\n", page);
}
