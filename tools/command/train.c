/* wengert train: from flags to a run, and from the run to its results. */
#include <inttypes.h>
#include <stdlib.h>

#include "tools/command/commands.h"
#include "tools/command/model/inputs.h"
#include "tools/command/report/summary.h"
#include "tools/command/support/errors.h"
#include "tools/command/support/outputs.h"
#include "tools/command/support/ranks.h"
#include "tools/command/support/text.h"
#include "tools/command/support/writing.h"
#include "tools/command/training/data_setup.h"
#include "tools/command/training/objective.h"

static const char usage[] =
    "Usage: wengert train [OPTIONS]\n\n"
    "Trains a classifier or a regression, and prints its loss and accuracy, as in\n"
    "  wengert train --data prices.csv --save model.safetensors --report report.html\n\n"
    "It reads CSV tables, folders of pictures, NumPy arrays, IDX files (MNIST), CIFAR-10 and\n"
    "CIFAR-100. Without --data, it looks in ${XDG_CACHE_HOME:-~/.cache}/wengert.\n\n"
    "The options from --model on make up the recipe. For your own data, with no --model,\n"
    "it chooses a recipe and names it. The defaults in brackets are those for CIFAR-10, as\n"
    "(two-layer | mlp | convnet) where they differ. Some adapt to other data and to the\n"
    "options given.\n\n"
    "Lists, as in --lr 1e-3,3e-3 --reg 0,0.1, train each pair, and test only the best.\n"
    "Under 'mpirun -n N', N processes share each batch.\n\n" PRECISION_USAGE;

enum { EXIT_SIGNAL = 128 }; /* plus its number, as a shell reports it */

typedef struct request {
    data_request data;
    const char *save, *resume, *report, *dot;
    int threads;
    bool json, force;
    search search;
} request;

/* What the command works on. */
typedef struct job {
    request *asked;
    dataset data;
} job;

static void describe(const trainer *t, void *user) {
    const job *j = user;
    const dataset *data = &j->data;
    const model *m = t->model;
    if (!is_first_rank())
        return;
    fprintf(stderr, "%s in ", data->format);
    put_padded(stderr, data->source.text, 0);
    fprintf(stderr,
            ": %" PRId64 " samples to train, %" PRId64 " to validate, %" PRId64 " to test\n",
            t->parts.train.count, t->parts.validation.count, t->parts.test.count);
    put_lines(stderr, (const char *)data->notes.data);
    print_net(stderr, m);
    fprintf(stderr, ", kernels %s, lr %s, flip %s, shift %" PRId64 ", threads %d",
            wgt_tape_kernels(m->tape), setting_text(&m->recipe, "lr"),
            setting_text(&m->recipe, "flip"), m->recipe.shift, wgt_tape_threads(m->tape));
    if (is_bfloat16(&m->recipe))
        fputs(", precision bfloat16", stderr);
    if (rank_count() > 1)
        fprintf(stderr, ", ranks %d, each adding up %s bytes a step", rank_count(),
                text_of_count((int64_t)(t->stepper.sum_count * sizeof(float))).text);
    fputc('\n', stderr);
}

/* Each is tried even if one before it has failed, so that as little as possible is lost. */
static bool write_results(trainer *t, const job *j) {
    const request *asked = j->asked;
    outcome run = {.trainer = t, .data = &j->data, .search = &asked->search};
    bool ok = !t->diverged || trainer_save_best(t);
    name_best_epoch(t);
    ok = diagnose(t, &run.diagnosis) && ok;
    fflush(t->log); /* so that the diagnosis follows the log where both go to one file */
    say_if_untested(t);
    print_diagnosis(stderr, &run.diagnosis);
    if ((t->stopped_by || asked->search.stopped_by) && !t->diverged)
        say_how_to_go_on(t);
    if (asked->json)
        print_summary_as_json(&run);
    return (!asked->report || write_report(&run, asked->report)) && ok;
}

static bool put_dot(FILE *stream, void *loss) {
    return wgt_write_part(*(wgt_var *)loss, WGT_DOT, stream) == WGT_OK;
}

/* On a copy, since the layers add their weights as they are recorded. */
static bool draw_net(const trainer *t, const char *file) {
    model copy;
    bool ok = model_copy(&copy, t->model) && model_rehearse(&copy, true) && model_has_room(&copy);
    if (ok) {
        wgt_var loss = record_training_graph(&copy, t->parts.train, copy.recipe.batch_size, NULL);
        wgt_backward(loss);
        ok = tape_ok(copy.tape) && save_file(file, put_dot, &loss);
    }
    model_close_copy(&copy);
    return ok;
}

static bool set_up(trainer *t, job *j) {
    request *asked = j->asked;
    model *m = t->model;
    return model_open(m, asked->threads ? asked->threads : threads_of_rank()) &&
           set_up_run(m, &j->data, &t->parts, &asked->data, asked->resume) &&
           (!asked->dot || !is_first_rank() || draw_net(t, asked->dot));
}

static bool run_once(trainer *t, job *j) {
    const request *asked = j->asked;
    if (!trainer_start(t, &j->data, asked->resume))
        return false;
    /* Saves happen as an epoch ends. A resumed run with no epoch left saves here, or a new --save
     * or --data would never reach the file. */
    if (steps_done(t) == t->stepper.steps && (asked->save || asked->data.source) &&
        !trainer_save(t))
        return false;
    describe(t, j);
    return trainer_run(t) && (t->stopped_by || trainer_test(t));
}

/* Prints the ranking even after a failure, so that the pairs that finished are not lost. */
static bool run_search(const trainer *pattern, job *j) {
    search *s = &j->asked->search;
    const bool ok = search_run(s, pattern, &j->data, describe, j);
    trainer *leader = search_leader(s);
    if (leader)
        print_ranking(pattern->log, s);
    if (!ok || !leader)
        return false;
    if (leader->diverged)
        return fail("every pair that was tried diverged; try smaller values of --lr and --reg");
    if (!s->stopped_by)
        return trainer_test(leader);
    if (is_first_rank())
        fprintf(stderr, "Stopped in pair %zu of %zu, so none was tested.\n", s->tried,
                pair_count(s));
    return true;
}

/* Locks before checking, so that the error for a running run's file says that it is in use. */
static bool claim(output_lock *lock, const char *file, output_kind kind, bool force) {
    return !file ||
           (check_writable(file) && lock_output(lock, file) && check_output(file, kind, force));
}

static int train(model *m, request *asked) {
    const bool first = is_first_rank();
    const char *save_path = asked->save ? asked->save : asked->resume;
    const bool may_replace = asked->force || (save_path && same_file(save_path, asked->resume));
    output_lock model_lock = {0}, report_lock = {0};
    job j = {.asked = asked};
    search *s = &asked->search;
    trainer t = {.model = m,
                 .log = asked->json && first ? stderr : stdout,
                 .save_path = save_path,
                 .has_outputs = save_path || asked->report,
                 .is_monitored = asked->report != NULL};
    bool ok = (!first || (claim(&model_lock, save_path, MODEL_OUTPUT, may_replace) &&
                          claim(&report_lock, asked->report, REPORT_OUTPUT, asked->force) &&
                          (!asked->dot || check_output(asked->dot, DOT_OUTPUT, asked->force)))) &&
              set_up(&t, &j) && (is_search(s) ? run_search(&t, &j) : run_once(&t, &j));
    trainer *last = search_leader(s) ? search_leader(s) : &t;
    if (first && (ok || last->diverged))
        ok = write_results(last, &j) && ok;
    const int stopped_by = is_search(s) ? s->stopped_by : t.stopped_by;
    unlock_output(&model_lock);
    unlock_output(&report_lock);
    trainer_free(&t);
    search_free(s);
    dataset_free(&j.data);
    model_close(m);
    return !ok ? EXIT_FAILURE : stopped_by ? EXIT_SIGNAL + stopped_by : EXIT_SUCCESS;
}

static bool check_request(model *m, request *asked) {
    if (asked->report &&
        (same_file(asked->report, asked->save) || same_file(asked->report, asked->resume)))
        return fail("--report would overwrite the model in %s", asked->report);
    if (asked->dot && (same_file(asked->dot, asked->save) || same_file(asked->dot, asked->resume) ||
                       same_file(asked->dot, asked->report)))
        return fail("--dot would overwrite %s; choose another name", asked->dot);
    if (!take_lists(&asked->search, &m->recipe) || !resolve_recipe(&m->recipe))
        return false;
    if (is_search(&asked->search) && asked->resume)
        return fail("lists for --lr and --reg start new runs, so they cannot go with --resume");
    if (is_search(&asked->search) && m->recipe.validation == 0)
        return fail("lists for --lr and --reg are ranked on the validation samples, and "
                    "--validation 0 leaves none");
    return true;
}

int train_command(int argc, char **argv) {
    model m = {0};
    request asked = {0};
    const flag own[] = {
        data_flag(&asked.data),
        target_flag(&asked.data),
        channels_flag(&asked.data),
        any_scale_flag(&asked.data.any_scale),
        {"save", "FILE", NULL, read_path, &asked.save, "save after each epoch, and at Ctrl-C"},
        {"resume", "FILE", NULL, read_path, &asked.resume, "go on with a saved run"},
        {"report", "FILE", NULL, read_path, &asked.report, "write a page of HTML on the results"},
        {"dot", "FILE", NULL, read_path, &asked.dot, "first write the net's graph for Graphviz"},
        force_flag(&asked.force),
        {"json", NULL, NULL, read_switch, &asked.json, "print JSON, and the log on stderr"},
        threads_flag(&asked.threads),
        {0},
    };
    recipe_flags table;
    command_line line = {.usage = usage, .flags = with_recipe_flags(own, &m.recipe, &table)};
    if (!parse_command_line(&line, argc, argv)) /* --help needs no other rank */
        return line.exit_status;
    if (!ranks_join())
        return ranks_leave(EXIT_FAILURE);
    return ranks_leave(check_request(&m, &asked) ? train(&m, &asked) : EXIT_USAGE);
}
