/* Decides which nodes a drawing shows, and under which op's name. */
#include "core/evaluate/draw/outline.h"

#include "core/tape/names.h"

/* Gradient rules record helper ops that users cannot call. These are the words for them. */
static const char *plain_name(const wgi_op *op) {
    static const char *const names[][2] = {
        {"mul_or_zero", "mul"},
        {"mul_by_mask", "mul"},
        {"mul_gradients", "mul"},
        {"mul_vanishing", "mul"},
        {"neg_gradient", "neg"},
        {"sub_gradient", "sub"},
        {"over", "div"},
        {"at_least", "max"},
        {"at_most", "min"},
        {"contiguous", "copy"},
        {"conv2d_weight", "copy"},
        {"assemble", "scatter"},
        {"gate", "mask"},
        {"drop", "mask"},
        {"when", "mask"},
        {"unless", "mask"},
        {"absent_at_zero", "mask"},
        {"absent_in_product", "mask"},
        {"present", "has gradient"},
        {"counted", "is counted"},
        {"share", "slope of max"},
        {"div_slope", "slope of div"},
        {"pow_slope", "slope of pow"},
        {"pow_log", "slope of pow"},
        {"atan2_slope", "slope of atan2"},
        {"sigmoid_slope", "slope of sigmoid"},
        {"tanh_slope", "slope of tanh"},
        {"silu_slope", "slope of silu"},
        {"gelu_slope", "slope of gelu"},
        {"gelu_tanh_slope", "slope of gelu_tanh"},
        {"leaky_slope", "slope of leaky_relu"},
        {"direction", "slope of hypot"},
        {"exp_share", "slope of logaddexp"},
        {"xlogy_slope", "slope of xlogy"},
        {"asin_slope", "slope of asin"},
        {"atanh_slope", "slope of atanh"},
        {"polygamma", "derivative of digamma"},
        {"log_ndtr_slope", "slope of log_ndtr"},
        {"moment_ratio", "curvature of log_ndtr"},
        {"ndtri_slope", "slope of ndtri"},
        {"cumprod_gradient", "gradient of cumprod"},
        {"cholesky_gradient", "gradient of cholesky"},
        {"lu", "LU factors"},
        {"eigenpairs", "eigenvalues and vectors"},
        {"intervals", "place in the table"},
        {"bounded", "checked value"},
        {"logistic_slope", "slope of the loss"},
        {"cross_entropy_slope", "slope of the loss"},
        {"product_of_others", "slope of product"},
        {"logistic_loss", "loss of each element"},
        {"gauss", "bell curve"},
        {"safe_unit", "scale against overflow"},
        {"sum_squares", "sum of squares"},
        {"one_hot", "one-hot"},
        {"moments", "column sums"},
        {"conv2d_by_filters", "correlation"},
        {"pool_at_max", "gather at the maxima"},
        {"unpool", "gradient of pooling"},
        {"scan_result", "result of scan"},
        {"check_finite", "require_finite"},
    };
    for (size_t i = 0; op->kernel != WGI_KERNEL_custom && i < sizeof names / sizeof *names; i++)
        if (strcmp(op->name, names[i][0]) == 0)
            return names[i][1];
    return strcmp(op->name, "custom_backward") == 0 ? "gradient of a custom op" : op->name;
}

wgi_shown_op wgi_shown_op_at(const wgi_outline *outline, uint32_t index) {
    const wgi_composite *composite = outline->nodes[index].composite;
    if (composite)
        return (wgi_shown_op){composite->name, composite->in, composite->count};
    const wgi_node_info info = wgi_node_info_at(outline->tape, index);
    return (wgi_shown_op){plain_name(info.op), info.in, info.count};
}

/* A constant that meets a float32 is cast to that type first. */
bool wgi_is_literal(wgt_tape *tape, uint32_t index) {
    wgi_node_info info = wgi_node_info_at(tape, index);
    if (wgi_value(info.y).shape.rank || wgi_node_of(info.y)->flags & WGI_VARIES ||
        *wgi_name_at(tape, index))
        return false;
    if (info.op->kind == WGI_CAST && !*wgi_name_at(tape, info.in[0]))
        info = wgi_node_info_at(tape, info.in[0]);
    return info.count == 0;
}

/* An op that needs dense memory copies its input first. The copy is not worth a node. */
static uint32_t before_dense_copy(wgt_tape *tape, uint32_t index) {
    const wgi_node_info info = wgi_node_info_at(tape, index);
    const bool is_copy =
        info.op->kernel == WGI_KERNEL_copy && strcmp(info.op->name, "contiguous") == 0;
    return is_copy && !*wgi_name_at(tape, index) ? info.in[0] : index;
}

static void skip_dense_copies(const wgi_outline *outline, uint32_t index) {
    wgt_tape *tape = outline->tape;
    const wgi_shown_op op = wgi_shown_op_at(outline, index);
    bool any = false;
    for (size_t i = 0; i < op.count; i++)
        any = any || before_dense_copy(tape, op.in[i]) != op.in[i];
    wgi_composite *whole =
        any ? wgi_take(tape, &tape->work, sizeof *whole + op.count * sizeof *op.in) : NULL;
    if (!whole)
        return;
    *whole = (wgi_composite){NULL, op.name, index, .count = (uint32_t)op.count};
    for (size_t i = 0; i < op.count; i++)
        whole->in[i] = before_dense_copy(tape, op.in[i]);
    outline->nodes[index].composite = whole;
}

static void show_inputs(wgi_outline *outline, uint32_t index) {
    skip_dense_copies(outline, index);
    const wgi_shown_op op = wgi_shown_op_at(outline, index);
    const uint32_t height = outline->nodes[index].height + 1;
    for (size_t i = 0; i < op.count; i++) {
        wgi_outline_node *input = &outline->nodes[op.in[i]];
        input->is_shown = input->is_shown || !wgi_is_literal(outline->tape, op.in[i]);
        input->fan_out += wgi_was_swept(outline->tape, op.in[i], index);
        input->height = (uint32_t)wgi_max(input->height, height);
    }
    outline->height = (uint32_t)wgi_max(outline->height, height);
    outline->shown_count++;
}

/* The newest note on a node wins, as it is that of the outermost op. A derivative that the sweep
 * has gone through is shown op by op, since its edges lead into the forward pass. */
static void take_notes(const wgi_outline *outline) {
    for (const wgi_composite *note = outline->tape->composite; note; note = note->earlier)
        if (note->node < outline->end && !outline->nodes[note->node].composite &&
            !(note->is_derivative && wgi_was_swept(outline->tape, note->node, note->node)))
            outline->nodes[note->node].composite = note;
    const wgi_scope_change *change = outline->tape->scope_change;
    for (uint32_t index = outline->end; index--;) {
        while (change && change->first_node > index)
            change = change->earlier;
        outline->nodes[index].scope = change ? change->scope : NULL;
    }
}

/* Marks the inner nodes of each derivative, but not its results. One call may have many results. */
static void mark_derivatives(const wgi_outline *outline) {
    uint32_t marked = UINT32_MAX;
    for (const wgi_composite *note = outline->tape->composite; note; note = note->earlier) {
        for (uint32_t index = note->first; note->first != marked && index < note->end; index++)
            outline->nodes[index].is_in_derivative = true;
        marked = note->is_derivative ? note->first : marked;
        outline->nodes[note->node].is_in_derivative &= !note->is_derivative;
    }
}

static uint32_t root_of_sweep(const wgt_tape *tape) {
    return tape->sweep.count && wgi_live_node(tape->sweep.root) ? wgi_index(tape->sweep.root)
                                                                : UINT32_MAX;
}

/* A result is the sweep's root, or a node that nothing uses. Everything that leads to one is shown.
 */
static void find_results(const wgi_outline *outline) {
    mark_derivatives(outline);
    for (uint32_t index = outline->end; index--;) {
        const wgi_node_info info = wgi_node_info_at(outline->tape, index);
        for (size_t i = 0; i < info.count; i++)
            outline->nodes[info.in[i]].has_user = true;
        wgi_outline_node *node = &outline->nodes[index];
        node->is_shown =
            index == root_of_sweep(outline->tape) ||
            (!node->has_user && !node->is_in_derivative && !wgi_is_literal(outline->tape, index));
    }
}

bool wgi_make_outline(wgi_outline *outline, wgt_tape *tape, const wgt_var *target) {
    const uint32_t end = target ? wgi_index(*target) + 1 : tape->count;
    *outline = (wgi_outline){.tape = tape, .end = end};
    outline->nodes = wgi_take(tape, &tape->work, end * sizeof *outline->nodes);
    if (!outline->nodes)
        return false;
    memset(outline->nodes, 0, end * sizeof *outline->nodes);
    take_notes(outline);
    if (target)
        outline->nodes[end - 1].is_shown = true;
    else
        find_results(outline);
    for (uint32_t index = end; index--;)
        if (outline->nodes[index].is_shown)
            show_inputs(outline, index);
    return wgi_ok(tape);
}

uint32_t wgi_shown_root(const wgi_outline *outline) {
    const uint32_t root = root_of_sweep(outline->tape);
    return root < outline->end && outline->nodes[root].is_shown ? root : UINT32_MAX;
}
