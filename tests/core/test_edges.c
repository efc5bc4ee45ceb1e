/* For every op: a drawing shows it as one node, under its public name, with true numbers on its
 * edges. */
#include "core/evaluate/draw/edges.h"
#include "tests/support/op_cases.h"

static wgt_var copy_of(wgt_tape *tape, wgi_tensor x) {
    double *numbers = malloc((wgi_count(&x.shape) + 1) * sizeof *numbers);
    for (size_t i = 0; i < wgi_count(&x.shape); i++)
        numbers[i] = wgi_element(&x, i);
    const wgt_var copy = wgt_tensor(tape, WGT_FLOAT64, x.shape, numbers, WGT_VARIABLE);
    free(numbers);
    return copy;
}

/* Upstream times local gradient, worked out on another tape. */
static wgt_var product_from_local(wgt_tape *other, wgi_tensor upstream, const wgi_edge *edge) {
    const wgt_var g = copy_of(other, upstream), local = copy_of(other, edge->local);
    wgt_var x = copy_of(other, edge->product), product;
    if (edge->kind == WGI_SLOPES) {
        wgt_vjp(wgt_broadcast(x, upstream.shape), wgt_mul(g, local), &x, 1, &product);
        return product;
    }
    const wgt_var matrix = wgt_reshape(local, WGT_SHAPE(wgt_size(g), wgt_size(x)));
    return wgt_reshape(wgt_matmul(wgt_reshape(g, WGT_SHAPE(wgt_size(g))), matrix), wgt_shape_of(x));
}

/* Returns the number of local gradients that it has checked. Each input has this one use. */
static size_t check_edges(const wgi_outline *outline, wgt_var y, double tolerance) {
    wgt_tape *tape = y.tape, *other = wgt_tape_new(NULL);
    wgi_edge_finder finder;
    assert_true(wgi_start_edges(&finder, outline));
    const wgi_edge *edges = wgi_edges_of(&finder, wgi_index(y));
    const wgi_shown_op op = wgi_shown_op_at(outline, wgi_index(y));
    size_t locals = 0;
    for (size_t i = 0; i < op.count; i++) {
        assert_int_equal(edges[i].has_product, wgi_was_swept(tape, op.in[i], wgi_index(y)));
        if (!edges[i].has_product)
            continue;
        const wgt_var product = copy_of(other, edges[i].product);
        assert_alike(product, copy_of(other, wgi_gradient_at(tape, op.in[i])), tolerance);
        if (edges[i].kind != WGI_NO_LOCAL)
            assert_alike(product_from_local(other, wgi_gradient_at(tape, wgi_index(y)), &edges[i]),
                         product, tolerance);
        locals += edges[i].kind != WGI_NO_LOCAL;
    }
    wgi_drop_edges(&finder);
    wgt_tape_free(other);
    return locals;
}

/* These rows of the table apply other ops first. Three also join their two results. */
static const char with_other_ops[] =
    " cast cholesky solve interp root conjugate_gradients logdet qr eigh ";

static void every_op_is_one_node_with_true_edges(void **state) {
    size_t locals = 0;
    for (size_t index = 0; index < op_case_count(); index++) {
        op_case c = op_case_at(index, index % 2 ? WGT_FLOAT32 : WGT_FLOAT64, 3);
        wgt_var leaves[MAX_OPERANDS];
        name_case("%s", c.label);
        wgt_tape_reset(*state);
        op_case_leaves(*state, &c, leaves);
        const wgt_var y = op_case_record(&c, *state, leaves);
        if (is_float(y))
            wgt_backward_from(
                y, seeded_leaf(*state, wgt_type_of(y), wgt_shape_of(y), 1, 1, 2, WGT_DATA));
        wgi_outline outline;
        assert_true(wgi_make_outline(&outline, *state, &y));
        const char *name = strcmp(c.row.name, "scale") == 0 ? "mul" : c.row.name;
        const wgi_shown_op op = wgi_shown_op_at(&outline, wgi_index(y));
        char padded[32];
        snprintf(padded, sizeof padded, " %s ", name);
        if (strcmp(name, "custom") != 0 && !strstr(" logdet qr eigh ", padded) &&
            wgt_node_input_count(y) && wgt_size(y))
            assert_string_equal(op.name, name);
        if (c.layout == CONTIGUOUS && !strstr(with_other_ops, padded))
            assert_in_range(outline.shown_count, 1, c.operands + 1);
        locals += check_edges(&outline, y, index % 2 ? 1e-4 : 1e-12);
    }
    assert_true(locals > op_case_count() / 2);
    cases_passed();
}

static bool is_public(const char *name) {
    static const char *const others[] = {"variable", "data",         "constant",
                                         "eye",      "eigenvectors", "scan"};
    bool found = false;
    for (size_t i = 0; i < COUNT(others); i++)
        found |= strcmp(name, others[i]) == 0;
    for (size_t i = 0; i < op_row_count(); i++)
        found |= strcmp(name, op_row_at(i).name) == 0;
    return found;
}

static void recorded_gradients_show_no_internal_name(void **state) {
    for (size_t index = 0; index < op_case_count(); index++) {
        op_case c = op_case_at(index, WGT_FLOAT64, 3);
        wgt_var leaves[MAX_OPERANDS];
        wgt_tape_reset(*state);
        op_case_leaves(*state, &c, leaves);
        if (!wgt_takes_gradient(op_case_record(&c, *state, leaves)) ||
            !strcmp(c.row.name, "custom"))
            continue;
        derivative_record(&(derivative){op_case_record, &c, c.operands, 2}, *state, leaves);
        wgi_outline outline;
        assert_true(wgi_make_outline(&outline, *state, NULL));
        for (uint32_t i = 0; i < outline.end; i++) {
            outline.nodes[i].composite = NULL;
            const char *name = wgi_shown_op_at(&outline, i).name;
            if (!is_public(name) && strcmp(name, wgt_node_op(wgt_node(*state, i))) == 0)
                fail_msg("%s needs plain words in core/evaluate/draw/outline.c", name);
        }
    }
}

static void a_recorded_derivative_is_one_node_unless_it_was_swept(void **state) {
    const wgt_var x = random_tensor(*state, WGT_FLOAT64, WGT_SHAPE(3), 1, 1, 2);
    const wgt_var y = wgt_at(wgt_layer_norm(x, WGT_AXES(0), 1e-5), 0);
    wgt_var gradient, product;
    wgt_gradients(y, &x, 1, &gradient);
    wgt_hvp(y, &x, &x, 1, &product);
    const wgt_var results[] = {gradient, product, wgt_jvp(y, &x, &x, 1), wgt_jacobian(y, &x, 1),
                               wgt_hessian(y, &x, 1)};
    wgi_outline outline;
    for (size_t i = 0; i < COUNT(results); i++) {
        assert_true(wgi_make_outline(&outline, *state, &results[i]));
        assert_int_equal(outline.shown_count, 4);
    }
    wgt_backward(wgt_at(gradient, 0));
    assert_true(wgi_make_outline(&outline, *state, &gradient));
    assert_true(outline.shown_count > 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TAPE_TEST(every_op_is_one_node_with_true_edges),
        TAPE_TEST(a_recorded_derivative_is_one_node_unless_it_was_swept),
        TAPE_TEST(recorded_gradients_show_no_internal_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
