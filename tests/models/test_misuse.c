/* Every public function is called rightly, and then with each argument spoiled in turn. Ops get
 * their bad values, shapes and axes in tests/ops. */
#include <regex.h>
#include <wengert_models.h>

#include "tests/support/op_table.h"

typedef enum harm { NO_HARM, NO_OBJECT, NO_POINTER, NO_SIZE, STALE, FOREIGN, NO_TAPE, HARMS } harm;

/* What a message must then match. An object that is not there can hold no message. */
static const char *const words[HARMS] = {[NO_POINTER] = "NULL|needs| no |give both",
                                         [NO_SIZE] = "size",
                                         [STALE] = "stale",
                                         [FOREIGN] = "tape"};

/* The harm is done to the argument at which `turn` runs out, of those that can suffer it. */
static harm present_harm;
static int turn;

static bool suffers(harm kind) { return kind == present_harm && turn-- == 0; }

static wgt_tape *tape, *other;
static wgt_store *store, *empty;
static wgt_plan *plan;
static wgt_file *file;
static FILE *stream;
static wgt_var w, x, y, image, line, scores, label, origin, stale, foreign, out[1];
static double number[1];
static char bytes[512];
static size_t size;
static const char path[] = "misuse.safetensors";

static wgt_var alone(wgt_var value) {
    return suffers(STALE) ? stale : suffers(NO_TAPE) ? wgt_scalar(NULL, 1) : value;
}

static void *sized(void *options, size_t its_size) {
    *(size_t *)options = suffers(NO_SIZE) ? 0 : its_size;
    return options;
}

#define THE(object) (suffers(NO_OBJECT) ? NULL : (object))
#define AT(pointer) (suffers(NO_POINTER) ? NULL : (pointer))
#define JOINED(value) (suffers(FOREIGN) ? foreign : alone(value))
#define LIST(value) AT(((wgt_var[]){JOINED(value)}))
#define OPERANDS(value) THE(((wgt_var[]){alone(value)})) /* with no other value to name a tape */
#define OPTIONS(type, ...) ((const type *)sized(&(type){__VA_ARGS__}, sizeof(type)))
#define PLAIN(type) OPTIONS(type, 0)
#define NN AT(OPTIONS(wgt_nn, .store = THE(store), .training = 1))
#define LAYER(value) NN, AT("layer"), alone(value)
#define CACHE AT(OPTIONS(wgt_cache, .store = THE(store), .position = JOINED(origin), .slots = 1))
#define GROUP AT(OPTIONS(wgt_parameter_group, .names = AT("w"), .rate_factor = 2))
#define ADAM                                                                                       \
    OPTIONS(wgt_optimizer, .method = WGT_ADAM, .groups = GROUP, .group_count = 1), THE(store)
#define RATE JOINED(wgt_constant(tape, 0.1))
#define CUSTOM AT(OPTIONS(wgt_custom_op, .name = "zero", .forward = forward_zero))

FUNCTION(sine, wgt_sin(*x))
FUNCTION(same, *x)

static void keep_state(void *user, wgt_scan_step *step) { (void)user, *step->ys = *step->state; }

static void same_sample(void *user, wgt_tape *its_tape, const wgt_var *xs, wgt_var *ys) {
    (void)user, (void)its_tape, *ys = *xs;
}

static const wgt_store_entry entry = {"filled", WGT_BYTE, WGT_DATA, {1, {0}}};

static wgt_status fill_nothing(void *user, size_t index, void *data) {
    (void)user, (void)index, (void)data;
    return WGT_OK;
}

static wgt_checked_element checked[1];

static wgt_var weighted(void *user, wgt_store *of, const wgt_var *in) {
    return (void)user, wgt_mul(*in, wgt_param(in->tape, of, "w"));
}

/* A row starts with what finds a failure in its result. A SILENT function need only not crash. */
#define VALUE(call) ((call).id == 0)
#define SPARSE(call) VALUE((call).values)
#define STATUS(call) ((call) != WGT_OK)
#define SILENT(call) ((void)(call), turn < 0)

static bool is_bad_tape(wgt_tape *made) {
    wgt_status status = wgt_tape_status(made);
    if (status != WGT_OK)
        wgt_fail(tape, status, "%s", wgt_tape_error(made));
    wgt_tape_free(made);
    return status != WGT_OK;
}

static bool is_no_plan(wgt_plan *made) { return wgt_plan_free(made), !made; }

/* clang-format off */
#define CALLS(X)                                                                                   \
    X(SILENT, version, )                                                                           \
    X(is_bad_tape, tape_new, PLAIN(wgt_options))                                                   \
    X(SILENT, tape_free, NULL)                                                                     \
    X(SILENT, tape_reset, THE(tape))                                                               \
    X(STATUS, tape_status, THE(tape))                                                              \
    X(*, tape_error, THE(tape))                                                                    \
    X(SILENT, fail, NULL, WGT_OK, NULL)                                                            \
    X(!*, tape_kernels, THE(tape))                                                                 \
    X(!, tape_threads, THE(tape))                                                                  \
    X(!, tape_allocator, THE(tape))                                                                \
    X(SILENT, mark, THE(tape))                                                                     \
    X(STATUS, rewind, THE(tape), wgt_mark(suffers(FOREIGN) ? other : tape))                        \
    X(SILENT, pool_free, NULL)                                                                     \
    X(VALUE, scalar, THE(tape), 1)                                                                 \
    X(VALUE, constant, THE(tape), 1)                                                               \
    X(VALUE, tensor, THE(tape), WGT_FLOAT64, WGT_SHAPE(1), AT(number), WGT_BORROW)                 \
    X(VALUE, full, THE(tape), WGT_FLOAT32, WGT_SHAPE(1), 0)                                        \
    X(VALUE, arange, THE(tape), WGT_INDEX, 2)                                                      \
    X(!, type_of, alone(label))                                                                    \
    X(SILENT, shape_of, alone(x))                                                                  \
    X(SILENT, size, alone(x))                                                                      \
    X(isnan, item, alone(x))                                                                       \
    X(isnan, peek, alone(x))                                                                       \
    X(STATUS, read, alone(x), WGT_FLOAT64, AT(number), 1)                                          \
    X(!, branch, alone(x))                                                                         \
    X(STATUS, require_finite, alone(x), AT("x"))                                                   \
    X(STATUS, backward, alone(y))                                                                  \
    X(STATUS, backward_from, JOINED(y), JOINED(x))                                                 \
    X(VALUE, grad, alone(x))                                                                       \
    X(STATUS, evaluate, OPERANDS(x), 1)                                                            \
    X(STATUS, defer_open, THE(tape))                                                               \
    X(STATUS, defer_close, (wgt_defer_open(tape), THE(tape)), LIST(x), 1)                          \
    X(STATUS, gradients, JOINED(y), LIST(x), 1, AT(out))                                           \
    X(STATUS, vjp, JOINED(y), JOINED(x), LIST(x), 1, AT(out))                                      \
    X(VALUE, jvp, JOINED(y), LIST(x), LIST(x), 1)                                                  \
    X(STATUS, hvp, JOINED(y), LIST(x), LIST(x), 1, AT(out))                                        \
    X(VALUE, jacobian, JOINED(y), LIST(x), 1)                                                      \
    X(VALUE, hessian, JOINED(y), LIST(x), 1)                                                       \
    X(SPARSE, sparse_jacobian, JOINED(y), LIST(x), 1)                                              \
    X(SPARSE, sparse_hessian, JOINED(y), LIST(x), 1, WGT_WHOLE)                                    \
    X(VALUE, root, AT(sine), NULL, alone(wgt_constant(tape, 0)), PLAIN(wgt_root_options))          \
    X(VALUE, conjugate_gradients, AT(same), NULL, JOINED(x),                                       \
      OPTIONS(wgt_cg_options, .guess = (wgt_var[]){JOINED(x)}))                                    \
    X(VALUE, einsum, AT("i"), OPERANDS(scores), 1)                                                 \
    X(VALUE, eye, THE(tape), WGT_FLOAT32, 2)                                                       \
    X(SILENT, make_shape, 1, THE((int64_t[]){1}))                                                  \
    X(SILENT, make_axes, 1, THE((int[]){1}), false)                                                \
    X(SILENT, is_reached, alone(x))                                                                \
    X(STATUS, scan, THE(tape), AT(keep_state), NULL, 2, LIST(x), 1,                                \
      OPTIONS(wgt_scan_options, .xs = LIST(scores), .x_count = 1, .ys = AT(out), .y_count = 1))    \
    X(STATUS, vmap, AT(same_sample), NULL, OPERANDS(scores), 1, AT(out), 1)                        \
    X(VALUE, checkpoint, AT(sine), NULL, OPERANDS(x), 1)                                           \
    X(STATUS, check_gradients, AT(sine), NULL, OPERANDS(x), 1, 1e-6)                               \
    X(VALUE, concat, OPERANDS(image), 1, 0)                                                        \
    X(VALUE, stack, OPERANDS(x), 1, 0)                                                             \
    X(VALUE, attention, JOINED(line), JOINED(line), JOINED(line),                                  \
      OPTIONS(wgt_attention_options, .position = (wgt_var[]){JOINED(origin)}, .causal = 1,         \
              .bias = (wgt_var[]){JOINED(line)}))                                                  \
    X(VALUE, conv1d, line, line, PLAIN(wgt_window))                                                \
    X(VALUE, conv_transpose1d, line, line, 1, PLAIN(wgt_window))                                   \
    X(VALUE, conv2d, image, image, PLAIN(wgt_window))                                              \
    X(VALUE, conv_transpose2d, image, wgt_slice(image, 0, 0, 1, 1), 1, PLAIN(wgt_window))          \
    X(VALUE, max_pool2d, image, 1, 1, PLAIN(wgt_window))                                           \
    X(VALUE, avg_pool2d, image, 1, 1, PLAIN(wgt_window))                                           \
    X(VALUE, cross_entropy, scores, scores, PLAIN(wgt_cross_entropy_options))                      \
    X(SILENT, random_bits, 0, 0, 0)                                                                \
    X(SILENT, store_free, NULL)                                                                    \
    X(*, store_error, THE(store))                                                                  \
    X(STATUS, store_add, THE(store), AT("new"), alone(x), WGT_DATA)                                \
    X(STATUS, store_add_filled, THE(store), AT(&entry), 1, AT(fill_nothing), NULL)                 \
    X(STATUS, store_set, THE(store), AT("w"), alone(x))                                            \
    X(STATUS, store_set_role, THE(store), AT("w"), WGT_DATA)                                       \
    X(SILENT, store_seal, THE(store), true)                                                        \
    X(SILENT, store_is_sealed, THE(store))                                                         \
    X(!, store_count, THE(store))                                                                  \
    X(!, store_name, THE(store), 0)                                                                \
    X(!, store_has, THE(store), THE("w"))                                                          \
    X(VALUE, param, THE(tape), THE(store), AT("w"))                                                \
    X(STATUS, assign, JOINED(w), JOINED(x))                                                        \
    X(STATUS, commit, THE(tape))                                                                   \
    X(STATUS, discard, THE(tape))                                                                  \
    X(VALUE, accumulate, JOINED(w), 1, JOINED(x))                                                  \
    X(is_no_plan, compile, THE(tape), LIST(x), 1, LIST(y), 1, PLAIN(wgt_plan_options))             \
    X(SILENT, plan_free, NULL)                                                                     \
    X(STATUS, plan_bind, THE(plan), 0, WGT_FLOAT64, WGT_SCALAR_SHAPE, AT(number))                  \
    X(STATUS, plan_run, THE(plan))                                                                 \
    X(isnan, plan_item, THE(plan), 0)                                                              \
    X(STATUS, plan_read, THE(plan), 0, WGT_FLOAT64, AT(number), 1)                                 \
    X(*, plan_error, THE(plan))                                                                    \
    X(!, plan_size, THE(plan))                                                                     \
    X(SILENT, plan_time_steps, THE(plan), true)                                                    \
    X(STATUS, plan_print, THE(plan), AT(stream))                                                   \
    X(STATUS, plan_make_native, THE(plan), PLAIN(wgt_native_options))                              \
    X(STATUS, plan_export, THE(plan), AT("f"), AT(stream), NULL, PLAIN(wgt_export_options))        \
    X(VALUE, custom, CUSTOM, OPERANDS(x), 1)                                                       \
    X(VALUE, named, alone(x), AT("x"))                                                             \
    X(!, node_count, THE(tape))                                                                    \
    X(SIZE_MAX ==, next_parameter, THE(tape), 0)                                                   \
    X(VALUE, node, THE(tape), 0)                                                                   \
    X(SIZE_MAX ==, node_index, alone(x))                                                           \
    X(!*, node_op, alone(x))                                                                       \
    X(!*, node_name, alone(w))                                                                     \
    X(!, node_store, alone(w))                                                                     \
    X(!, node_input_count, alone(y))                                                               \
    X(VALUE, node_input, alone(y), 0)                                                              \
    X(!, takes_gradient, alone(x))                                                                 \
    X(STATUS, local_gradient, alone(y), 0, 0, AT(number), 1)                                       \
    X(STATUS, write_dot, THE(tape), AT(stream))                                                    \
    X(STATUS, write_table, THE(tape), AT(stream))                                                  \
    X(STATUS, write_trace, THE(tape), AT(stream))                                                  \
    X(STATUS, write_part, alone(y), WGT_DOT, AT(stream))                                           \
    X(STATUS, scope_open, THE(tape), AT("scope"))                                                  \
    X(STATUS, scope_close, (wgt_scope_open(tape, "scope"), THE(tape)))                             \
    X(!, check_parameters, AT(weighted), NULL, THE(store), OPERANDS(x), 1,                         \
      PLAIN(wgt_check_options), AT(checked), 1)                                                    \
    X(VALUE, nn_linear, LAYER(image), 2, PLAIN(wgt_nn_options))                                    \
    X(VALUE, nn_conv2d, LAYER(image), 2, 1, 1, OPTIONS(wgt_nn_options, .window = PLAIN(wgt_window))) \
    X(VALUE, nn_batch_norm, LAYER(image), PLAIN(wgt_nn_options))                                   \
    X(VALUE, nn_layer_norm, LAYER(image), PLAIN(wgt_nn_options))                                   \
    X(VALUE, nn_embedding, LAYER(label), WGT_FLOAT32, 2, 2, PLAIN(wgt_nn_options))                 \
    X(VALUE, nn_dropout, LAYER(x), 0.5, PLAIN(wgt_nn_options))                                     \
    X(VALUE, nn_attention, LAYER(wgt_select(image, 0, 0)), 1, PLAIN(wgt_nn_options))               \
    X(VALUE, nn_cached_attention, CACHE, AT("layer"), JOINED(line), JOINED(line), JOINED(line),    \
      PLAIN(wgt_attention_options))                                                                \
    X(VALUE, nn_conv1d, LAYER(line), 2, 1, PLAIN(wgt_nn_options))                                  \
    X(VALUE, nn_conv_transpose1d, LAYER(line), 2, 1, PLAIN(wgt_nn_options))                        \
    X(VALUE, nn_conv_transpose2d, LAYER(image), 2, 1, 1, PLAIN(wgt_nn_options))                    \
    X(VALUE, nn_rms_norm, LAYER(image), PLAIN(wgt_nn_options))                                     \
    X(VALUE, nn_group_norm, LAYER(image), 1, PLAIN(wgt_nn_options))                                \
    X(VALUE, nn_lstm, LAYER(line), 1, (&(wgt_lstm_state){JOINED(line), JOINED(line)}), NULL,       \
      PLAIN(wgt_nn_options))                                                                       \
    X(VALUE, nn_gru, LAYER(line), 1, (wgt_var[]){JOINED(line)}, out, PLAIN(wgt_nn_options))        \
    X(VALUE, nn_flatten, alone(image))                                                             \
    X(!, used_parameters, THE(tape), THE(store), AT(out), 1)                                       \
    X(VALUE, schedule_at, PLAIN(wgt_schedule), alone(label))                                       \
    X(STATUS, optimizer_minimize, ADAM, JOINED(y), RATE)                                           \
    X(STATUS, optimizer_step, ADAM, LIST(w), LIST(x), 1, RATE)                                     \
    X(STATUS, optimizer_setup, ADAM, OPERANDS(w), 1)                                               \
    X(SILENT, file_free, NULL)                                                                     \
    X(*, file_error, THE(file))                                                                    \
    X(STATUS, file_save, THE(file), THE(store), WGT_SAFETENSORS, AT(path))                         \
    X(STATUS, file_load, THE(file), THE(empty), AT(path))                                          \
    X(STATUS, file_load_shards, THE(file), THE(empty), AT(((const char *[]){AT(path)})), 1)        \
    X(STATUS, file_decode, THE(file), THE(empty), AT(bytes), size)                                 \
    X(STATUS, file_encode, THE(file), THE(store), WGT_NPY, NULL, AT(&size))                        \
    X(!, file_metadata, THE(file), THE("key"))                                                     \
    X(STATUS, file_set_metadata, THE(file), AT("key"), "value")                                    \
    X(!, file_metadata_key, THE(file), 0)
/* clang-format on */

#define DEFINE(tells_failure, name, ...)                                                           \
    static bool fails_##name(void) { return tells_failure(wgt_##name(__VA_ARGS__)); }
CALLS(DEFINE)

#define ROW(tells_failure, name, ...) {#name, fails_##name},
static const struct call {
    const char *name;
    bool (*fails)(void);
} calls[] = {CALLS(ROW)};

static void open_objects(void) {
    tape = wgt_tape_new(NULL), other = wgt_tape_new(NULL);
    store = wgt_store_new(NULL), empty = wgt_store_new(NULL);
    file = wgt_file_new(NULL);
    stream = fopen("/dev/null", "w");
    stale = wgt_scalar(tape, 1);
    wgt_tape_reset(tape);
    x = wgt_scalar(tape, 2);
    wgt_store_add(store, "w", x, WGT_VARIABLE);
    w = wgt_param(tape, store, "w"), y = wgt_mul(w, x);
    foreign = wgt_param(other, store, "w");
    image = wgt_full(tape, WGT_FLOAT32, WGT_SHAPE(2, 1, 1, 1), 1);
    line = wgt_full(tape, WGT_FLOAT32, WGT_SHAPE(1, 1, 1), 1);
    origin = wgt_full(tape, WGT_INDEX, WGT_SCALAR_SHAPE, 0);
    scores = wgt_full(tape, WGT_FLOAT32, WGT_SHAPE(2), 0.5);
    label = wgt_full(tape, WGT_INDEX, WGT_SHAPE(1), 1);
    plan = wgt_compile(tape, &x, 1, &y, 1, NULL);
    wgt_backward(y);
    number[0] = 1, size = sizeof bytes;
    wgt_plan_bind(plan, 0, WGT_FLOAT64, WGT_SCALAR_SHAPE, number);
    wgt_plan_run(plan);
    wgt_file_set_metadata(file, "key", "value");
    wgt_file_encode(file, store, WGT_SAFETENSORS, bytes, &size);
}

static void close_objects(void) {
    wgt_plan_free(plan), wgt_file_free(file);
    wgt_tape_free(tape), wgt_tape_free(other);
    wgt_store_free(store), wgt_store_free(empty);
    fclose(stream);
}

static bool matches(const char *text, const char *pattern) {
    regex_t compiled;
    assert_int_equal(regcomp(&compiled, pattern ? pattern : "^", REG_EXTENDED), 0);
    bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return found;
}

/* Returns whether the call did as it should, and says what it did if not. */
static bool try_call(const struct call *call) {
    char said[4096];
    open_objects();
    const bool failed = call->fails(), harmed = turn < 0;
    snprintf(said, sizeof said, "%s%s%s%s%s", wgt_tape_error(tape), wgt_tape_error(other),
             wgt_store_error(store), wgt_plan_error(plan), wgt_file_error(file));
    close_objects();
    if (harmed ? failed && matches(said, words[present_harm]) : !failed && !*said)
        return true;
    print_error("wgt_%s, with harm %d, %s: \"%s\"\n", call->name, harmed ? present_harm : NO_HARM,
                failed ? "failed" : "succeeded", said);
    return false;
}

static void each_spoiled_argument_is_a_failure_that_names_its_cause(void **state) {
    (void)state;
    size_t wrong = 0, tried = 0;
    for (size_t i = 0; i < COUNT(calls); i++)
        for (present_harm = NO_OBJECT; present_harm < HARMS; present_harm++)
            for (int argument = 0; argument == 0 || turn < 0; argument++) {
                turn = argument;
                wrong += !try_call(&calls[i]);
                tried += turn < 0;
            }
    remove(path);
    assert_int_equal(wrong, 0);
    assert_true(tried > 2 * COUNT(calls));
}

/* These have nowhere to leave a message. */
static void objects_are_not_made_from_bad_options(void **state) {
    (void)state;
    const wgt_options bad = {0};
    assert_null(wgt_pool_new(&bad));
    assert_null(wgt_store_new(&bad));
    assert_null(wgt_file_new(&bad));
}

static bool is_tested(const char *name) {
    bool found =
        !strcmp(name, "pool_new") || !strcmp(name, "store_new") || !strcmp(name, "file_new");
    for (size_t i = 0; i < COUNT(calls); i++)
        found |= !strcmp(name, calls[i].name);
    for (size_t i = 0; i < op_row_count(); i++)
        found |= !strcmp(name, op_row_at(i).name);
    return found;
}

static void every_function_in_the_headers_has_a_row(void **state) {
    (void)state;
    const char *const headers[] = {ROOT "/core/wengert.h", ROOT "/models/wengert_models.h"};
    size_t found = 0;
    for (size_t i = 0; i < COUNT(headers); i++) {
        FILE *header = fopen(headers[i], "r");
        assert_non_null(header);
        for (char text[256], start[256]; fgets(text, sizeof text, header);) {
            if (sscanf(text, "WGT_API %255[^(]", start) != 1)
                continue;
            const char *name = strstr(strrchr(start, ' '), "wgt_") + strlen("wgt_");
            if (!is_tested(name))
                fail_msg("wgt_%s needs a row: an elementwise op in tools/accuracy/references.c, "
                         "another op in tests/support/op_table.c, and any other function here",
                         name);
            found++;
        }
        fclose(header);
    }
    assert_true(found > COUNT(calls));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_spoiled_argument_is_a_failure_that_names_its_cause),
        cmocka_unit_test(objects_are_not_made_from_bad_options),
        cmocka_unit_test(every_function_in_the_headers_has_a_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
