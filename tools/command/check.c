/* wengert check: a recipe's gradients against finite differences. */
#include <stdlib.h>

#include "tools/command/commands.h"
#include "tools/command/model/inputs.h"
#include "tools/command/support/errors.h"
#include "tools/command/support/text.h"
#include "tools/command/training/data_setup.h"
#include "tools/command/training/objective.h"

static const char usage[] =
    "Usage: wengert check [OPTIONS]\n\n"
    "Builds the net that 'wengert train' would with the same options, and compares its gradients\n"
    "with finite differences, in float64, on some elements of each parameter. The batch is 10\n"
    "training samples, or --batch-size if that is given. It fails if a gradient differs.\n";

enum { USUAL_BATCH = 10 };

typedef struct request {
    data_request data;
    const char *resume;
    int threads;
    int64_t samples;
    bool json;
} request;

/* `in` holds the samples and the labels. */
static wgt_var loss_of(void *user, wgt_store *store, const wgt_var *in) {
    model widened = *(const model *)user;
    widened.store = store, widened.is_float64 = true;
    objective parts;
    return record_objective(&widened, in[0], in[1],
                            wgt_full(in->tape, WGT_INDEX, WGT_SCALAR_SHAPE, 0), &parts);
}

/* ---- Printing ---------------------------------------------------------------------------- */

static const char *const verdicts[] = {[WGT_AGREES] = "agrees",
                                       [WGT_DIFFERS] = "differs",
                                       [WGT_ON_KINK] = "on a kink",
                                       [WGT_UNSURE] = "unsure"};

static void print_table(const model *m, const wgt_checked_element *found, size_t count) {
    printf("%-28s %14s %14s %9s\n", "element", "gradient", "differences", "error");
    for (const wgt_checked_element *e = found; e < found + count; e++) {
        const wgt_shape shape = wgt_shape_of(wgt_param(m->tape, m->store, e->name));
        const int width = printf("%s%s", e->name, text_of_position(shape, e->element).text);
        printf("%*s %14.7g %14.7g %9.1e  %s\n", width < 28 ? 28 - width : 0, "", e->gradient,
               e->estimate, e->error, verdicts[e->verdict]);
    }
}

static void print_json(const wgt_checked_element *found, size_t count) {
    fputs("{\"elements\": [", stdout);
    for (const wgt_checked_element *e = found; e < found + count; e++) {
        fputs(e == found ? "{\"name\": " : ", {\"name\": ", stdout);
        put_json_string(stdout, e->name);
        printf(", \"element\": %zu, \"verdict\": \"%s\"", e->element, verdicts[e->verdict]);
        put_json_number(stdout, ", \"gradient\": ", e->gradient);
        put_json_number(stdout, ", \"estimate\": ", e->estimate);
        put_json_number(stdout, ", \"uncertainty\": ", e->uncertainty);
        put_json_number(stdout, ", \"error\": ", e->error);
        putchar('}');
    }
    puts("]}");
}

static bool conclude(FILE *stream, const wgt_checked_element *found, size_t count) {
    size_t counts[WGT_UNSURE + 1] = {0};
    for (size_t i = 0; i < count; i++)
        counts[found[i].verdict]++;
    if (counts[WGT_DIFFERS])
        return fail("%zu of %zu gradients differ from finite differences", counts[WGT_DIFFERS],
                    count);
    if (counts[WGT_AGREES] == 0)
        return fail("none of the %zu gradients could be checked; try another --init-scale", count);
    fprintf(stream, "%s%zu gradients agree with finite differences.",
            counts[WGT_AGREES] == count ? "All " : "", counts[WGT_AGREES]);
    if (counts[WGT_ON_KINK])
        fprintf(stream, " On a kink, with no slope to compare: %zu.", counts[WGT_ON_KINK]);
    if (counts[WGT_UNSURE])
        fprintf(stream, " Equal as far as the rounding lets one tell: %zu.", counts[WGT_UNSURE]);
    fputc('\n', stream);
    return true;
}

/* ---- The command ------------------------------------------------------------------------- */

static size_t most_results(const model *m, int64_t samples) {
    size_t most = 0;
    for (size_t i = 0; i < wgt_store_count(m->store); i++) {
        const size_t size = wgt_size(wgt_param(m->tape, m->store, wgt_store_name(m->store, i)));
        most += size < (size_t)samples ? size : (size_t)samples;
    }
    return most;
}

static bool check_model(model *m, split train, const request *asked) {
    const int64_t batch = was_typed(&m->recipe, "batch-size") ? m->recipe.batch_size : USUAL_BATCH;
    objective parts;
    record_training_graph(m, train, batch, &parts);
    const size_t capacity = most_results(m, asked->samples);
    wgt_checked_element *found = model_has_room(m) ? allocate(capacity, sizeof *found) : NULL;
    if (!found)
        return false;
    print_net(stderr, m);
    fprintf(stderr, ", on %zu samples\n", wgt_size(parts.labels));
    const wgt_check_options options = {sizeof options, asked->samples, .seed = m->recipe.seed};
    const size_t count =
        wgt_check_parameters(loss_of, m, m->store, (wgt_var[]){parts.samples, parts.labels}, 2,
                             &options, found, capacity);
    bool ok = tape_ok(m->tape);
    if (ok && asked->json)
        print_json(found, count);
    else if (ok)
        print_table(m, found, count);
    ok = ok && conclude(asked->json ? stderr : stdout, found, count);
    free(found);
    return ok;
}

static bool refuse_precision(const recipe *r) {
    return !was_typed(r, "precision") ||
           fail("check computes in float64, where --precision would do nothing; leave it out");
}

int check_command(int argc, char **argv) {
    model m = {0};
    request asked = {0};
    const flag own[] = {
        {"samples", "N", "5", read_count, &asked.samples, "elements to check in each parameter"},
        data_flag(&asked.data),
        target_flag(&asked.data),
        channels_flag(&asked.data),
        any_scale_flag(&asked.data.any_scale),
        {"resume", "FILE", NULL, read_path, (void *)&asked.resume,
         "check the weights of a saved run"},
        {"json", NULL, NULL, read_switch, &asked.json, "print JSON"},
        threads_flag(&asked.threads),
        {0},
    };
    recipe_flags table;
    command_line line = {.usage = usage, .flags = with_recipe_flags(own, &m.recipe, &table)};
    if (!parse_command_line(&line, argc, argv))
        return line.exit_status;
    if (!resolve_recipe(&m.recipe) || !refuse_precision(&m.recipe))
        return EXIT_USAGE;

    dataset data = {0};
    splits parts;
    const bool ok =
        model_open(&m, asked.threads) && set_up_run(&m, &data, &parts, &asked.data, asked.resume) &&
        model_rehearse(&m, true) && model_has_room(&m) && check_model(&m, parts.train, &asked);
    dataset_free(&data);
    model_close(&m);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
