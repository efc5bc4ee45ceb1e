#include "tools/command/training/search.h"

#include <math.h>
#include <stdlib.h>

#include "tools/command/support/errors.h"
#include "tools/command/support/signals.h"
#include "tools/command/support/text.h"

/* On the heap, since a trainer and a model point to themselves. */
typedef struct candidate {
    model model;
    trainer trainer;
} candidate;

/* ---- The lists --------------------------------------------------------------------------- */

static const char *keep_item(const char *text, void *target) {
    snprintf(target, ITEM_SIZE, "%s", text);
    return NULL;
}

static bool take_list(value_list *list, recipe *r, const char *name, flag_reader *read) {
    const char *text = setting_text(r, name);
    if (!text || !strchr(text, ','))
        return true;
    list->count = read_list(text, keep_item, list->texts, sizeof *list->texts);
    if (list->count == 0)
        return fail("--%s takes a list of up to %d numbers", name, MAX_LIST);
    double values[MAX_LIST];
    for (size_t i = 0; i < list->count; i++) {
        const char *wanted = read(list->texts[i], &values[i]);
        if (wanted)
            return fail("each value of --%s must be %s, not '%s'", name, wanted, list->texts[i]);
        for (size_t j = 0; j < i; j++)
            if (values[j] == values[i])
                return fail("--%s has %g twice", name, values[i]);
    }
    set_text(r, name, list->texts[0]);
    return true;
}

bool take_lists(search *s, recipe *r) {
    return take_list(&s->rates, r, "lr", read_positive) &&
           take_list(&s->regs, r, "reg", read_nonnegative);
}

static size_t choices_in(const value_list *list) { return list->count ? list->count : 1; }

size_t pair_count(const search *s) { return choices_in(&s->rates) * choices_in(&s->regs); }

static void choose_pair(const search *s, size_t pair, recipe *r) {
    if (s->rates.count)
        set_text(r, "lr", s->rates.texts[pair / choices_in(&s->regs)]);
    if (s->regs.count)
        set_text(r, "reg", s->regs.texts[pair % s->regs.count]);
}

/* ---- The ranking ------------------------------------------------------------------------- */

static trial trial_of(const trainer *t) {
    trial made = {.ending = t->diverged     ? DIVERGED
                            : t->stopped_by ? STOPPED
                                            : FINISHED,
                  .result = {NAN, NAN, NAN, NAN}};
    keep_item(setting_text(&t->model->recipe, "lr"), made.rate);
    keep_item(setting_text(&t->model->recipe, "reg"), made.reg);
    if (made.ending == FINISHED)
        made.result = results_of(&t->journal)[epochs_in(&t->journal) - 1];
    return made;
}

static bool beats(const trial *a, const trial *b) {
    if (a->ending != b->ending || a->ending != FINISHED)
        return a->ending < b->ending;
    if (a->result.validation_accuracy != b->result.validation_accuracy)
        return a->result.validation_accuracy > b->result.validation_accuracy;
    return a->result.validation_loss < b->result.validation_loss;
}

/* Returns its position in the ranking, from 0. */
static size_t rank_trial(search *s, trial made) {
    size_t position = s->tried++;
    for (; position > 0 && beats(&made, &s->ranking[position - 1]); position--)
        s->ranking[position] = s->ranking[position - 1];
    s->ranking[position] = made;
    return position;
}

const char *ending_name(ending e) {
    return e == FINISHED ? "finished" : e == STOPPED ? "stopped" : "diverged";
}

static bool ranks_regressions(const search *s) {
    return s->leader && is_regression(&s->leader->model.recipe);
}

void print_ranking(FILE *stream, const search *s) {
    const bool by_r2 = ranks_regressions(s);
    fprintf(stream, "%4s  %-10s %-10s %9s %9s %9s\n", "rank", "lr", "reg",
            by_r2 ? "train r2" : "train acc", by_r2 ? "val_r2" : "val_acc", "val_loss");
    for (size_t i = 0; i < s->tried; i++) {
        const trial *t = &s->ranking[i];
        fprintf(stream, "%4zu  %-10s %-10s ", i + 1, t->rate, t->reg);
        if (t->ending == FINISHED)
            fprintf(stream, "%9.4f %9.4f %9.4g\n", t->result.accuracy,
                    t->result.validation_accuracy, t->result.validation_loss);
        else
            fprintf(stream, "%9s\n", ending_name(t->ending));
    }
}

void print_ranking_as_json(FILE *stream, const search *s) {
    fputc('[', stream);
    for (size_t i = 0; i < s->tried; i++) {
        const trial *t = &s->ranking[i];
        put_json_number(stream, i ? ", {\"lr\": " : "{\"lr\": ", strtod(t->rate, NULL));
        put_json_number(stream, ", \"reg\": ", strtod(t->reg, NULL));
        fprintf(stream, ", \"status\": \"%s\"", ending_name(t->ending));
        print_accuracies_as_json(stream, t->result, ranks_regressions(s));
        fputc('}', stream);
    }
    fputc(']', stream);
}

/* ---- Training ---------------------------------------------------------------------------- */

static void candidate_free(candidate *c) {
    if (!c)
        return;
    trainer_free(&c->trainer);
    model_close_copy(&c->model);
    free(c);
}

/* The layers that the copy lacks get their weights from the seed, and so alike for every pair. */
static bool start_pair(candidate *c, const search *s, const trainer *pattern, const dataset *data) {
    if (!model_copy(&c->model, pattern->model))
        return false;
    choose_pair(s, s->tried, &c->model.recipe);
    c->trainer = *pattern;
    c->trainer.model = &c->model;
    c->trainer.is_trial = true;
    return trainer_start(&c->trainer, data, NULL);
}

static bool train_pair(const search *s, trainer *t) {
    const recipe *r = &t->model->recipe;
    fprintf(t->log, "(Pair %zu / %zu) lr:%s;reg:%s\n", s->tried + 1, pair_count(s),
            setting_text(r, "lr"), setting_text(r, "reg"));
    return trainer_run(t) || t->diverged;
}

/* Takes the candidate over. */
static bool enter(search *s, candidate *c) {
    s->stopped_by = c->trainer.stopped_by;
    if (rank_trial(s, trial_of(&c->trainer)) > 0) {
        candidate_free(c);
        return true;
    }
    candidate_free(s->leader);
    s->leader = c;
    c->trainer.is_trial = false;
    return c->trainer.diverged || trainer_save(&c->trainer);
}

bool search_run(search *s, const trainer *pattern, const dataset *data, announcer *announce,
                void *user) {
    s->ranking = allocate(pair_count(s), sizeof *s->ranking);
    catch_stop_signals(); /* even with no files to write, the ranking so far is worth printing */
    bool ok = s->ranking != NULL;
    while (ok && s->tried < pair_count(s) && !s->stopped_by) {
        candidate *c = allocate(1, sizeof *c);
        ok = c && start_pair(c, s, pattern, data);
        if (ok && s->tried == 0)
            announce(&c->trainer, user);
        if (!ok || !train_pair(s, &c->trainer)) {
            candidate_free(c);
            return false;
        }
        ok = enter(s, c);
    }
    return ok;
}

trainer *search_leader(const search *s) { return s->leader ? &s->leader->trainer : NULL; }

void search_free(search *s) {
    candidate_free(s->leader);
    free(s->ranking);
}
