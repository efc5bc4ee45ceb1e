/* The most confident mistakes, and the first layer's weights, as pictures. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "tools/command/model/whitening.h"
#include "tools/command/report/bitmap.h"
#include "tools/command/report/sections.h"
#include "tools/command/support/errors.h"
#include "tools/command/support/text.h"

enum { MOST_MISTAKES = 24, MOST_TEMPLATES = 108 };

static void open_gallery(FILE *page, const model *m, bool small) {
    fprintf(page, "<div class='gallery %s'>\n",
            m->sample.rank != IMAGE_RANK ? "rows"
            : small                      ? "small"
                                         : "");
}

/* ---- Mistakes ---------------------------------------------------------------------------- */

typedef struct mistake {
    int64_t index, guess;
    double log_probability;
} mistake;

/* Fills `worst` with the most confident mistakes, in order; its last entry is spare. Returns the
 * number of all mistakes. */
static int64_t find_mistakes(const evaluation *e, mistake worst[MOST_MISTAKES + 1]) {
    int64_t count = 0;
    for (int64_t i = 0; i < e->part.count; i++) {
        const mistake found = {i, (int64_t)e->predictions[i].guess,
                               e->predictions[i].log_probability};
        if (found.guess == e->part.labels[i])
            continue;
        int64_t position = count < MOST_MISTAKES ? count : MOST_MISTAKES;
        for (; position > 0 && worst[position - 1].log_probability < found.log_probability;
             position--)
            worst[position] = worst[position - 1];
        worst[position] = found;
        count++;
    }
    return count;
}

static bitmap bitmap_of(const model *m, split sample) {
    bitmap b = {sample.type, m->sample, sample.pixels, 0, m->white};
    if (m->white == 0 || m->sample.rank != IMAGE_RANK) { /* no picture: its own range will do */
        b.black = b.white = element_at(b.type, b.values, 0);
        for (int64_t i = 1; i < sample.features; i++) {
            const double value = element_at(b.type, b.values, i);
            b.black = value < b.black ? value : b.black;
            b.white = value > b.white ? value : b.white;
        }
    }
    return b;
}

static void put_mistake(FILE *page, const evaluation *e, mistake wrong) {
    char description[64];
    snprintf(description, sizeof description, "%s sample %" PRId64, e->name, wrong.index);
    bitmap b = bitmap_of(e->model, part_of(e->part, wrong.index, 1));
    fputs("<figure>", page);
    put_bitmap(page, &b, description);
    fprintf(page, "<small>%.1f%%</small><figcaption><b>",
            floor(1000 * exp(wrong.log_probability)) / 10);
    put_html(page, e->model->classes.names[wrong.guess]);
    fputs("</b><span>label: ", page);
    put_html(page, e->model->classes.names[e->part.labels[wrong.index]]);
    fputs("</span></figcaption></figure>\n", page);
}

void put_mistakes(FILE *page, const evaluation *e) {
    mistake worst[MOST_MISTAKES + 1];
    int64_t count = find_mistakes(e, worst);
    fprintf(page,
            "<section><h2>Most confident mistakes</h2>\n<p>The model gets %s of the %s %s samples "
            "wrong.%s</p>\n",
            text_of_count(count).text, text_of_count(e->part.count).text, e->name,
            count ? " Each shows its guess, how sure it was, and the true label." : "");
    open_gallery(page, e->model, false);
    for (int64_t i = 0; i < count && i < MOST_MISTAKES; i++)
        put_mistake(page, e, worst[i]);
    fputs("</div></section>\n", page);
}

/* ---- Templates --------------------------------------------------------------------------- */

/* 0 is grey. A few large weights are clipped, so that they do not wash the others out. */
static void put_template(FILE *page, wgt_shape shape, const float *weights, int64_t unit) {
    double squares = 0, largest = 1e-30, count = (double)features_of(shape);
    for (int64_t i = 0; i < features_of(shape); i++) {
        squares += (double)weights[i] * weights[i];
        largest = fabsf(weights[i]) > largest ? fabsf(weights[i]) : largest;
    }
    double limit = squares > 0 ? fmin(largest, 3.5 * sqrt(squares / count)) : 1;
    char description[32];
    snprintf(description, sizeof description, "unit %" PRId64, unit);
    put_bitmap(page, &(bitmap){WGT_FLOAT32, shape, weights, -limit, limit}, description);
}

static void put_units(FILE *page, const model *m, wgt_shape shape, const float *weights,
                      int64_t units) {
    bool are_classes = m->recipe.hidden.count == 0;
    fprintf(page,
            "<section><h2>What the first layer looks for</h2>\n<p>The weights of %s%" PRId64
            " %s, each on its own scale. Grey is zero.</p>\n",
            units > MOST_TEMPLATES ? "the first " : "its ",
            units > MOST_TEMPLATES ? MOST_TEMPLATES : units,
            are_classes                  ? "classes"
            : m->recipe.model == CONVNET ? "filters"
                                         : "units");
    open_gallery(page, m, !are_classes);
    for (int64_t unit = 0; unit < units && unit < MOST_TEMPLATES; unit++) {
        fputs("<figure>", page);
        put_template(page, shape, weights + unit * features_of(shape), unit);
        if (are_classes) {
            fputs("<figcaption>", page);
            put_html(page, m->classes.names[unit]);
            fputs("</figcaption>", page);
        }
        fputs("</figure>\n", page);
    }
    fputs("</div></section>\n", page);
}

/* The first weights that meet the pixels. */
static wgt_var templates_of(const model *m) {
    if (!is_whitened(&m->recipe))
        return weight_of_layer(m, 0);
    const wgt_var whitening = wgt_param(m->tape, m->store, INPUT_WHITENING);
    return m->recipe.model == CONVNET ? whitening : wgt_matmul(weight_of_layer(m, 0), whitening);
}

bool put_templates(FILE *page, const model *m) {
    bool is_conv = m->recipe.model == CONVNET;
    if (is_conv && m->recipe.hidden.count == 0)
        return true;
    wgt_tape_reset(m->tape);
    wgt_var weight = templates_of(m);
    wgt_shape all = wgt_shape_of(weight);
    float *weights = allocate(wgt_size(weight), sizeof *weights);
    if (!weights)
        return false;
    if (wgt_read(weight, WGT_FLOAT32, weights, wgt_size(weight)) == WGT_OK)
        put_units(page, m, is_conv ? WGT_SHAPE(all.size[1], all.size[2], all.size[3]) : m->sample,
                  weights, all.size[0]);
    free(weights);
    return tape_ok(m->tape);
}
