/* The public calls that draw a tape. */
#include "core/autodiff/sweep.h"
#include "core/evaluate/draw/canvas.h"
#include "core/tape/compute.h"

/* What cannot be computed is left out of the drawing. What depends on it is not even tried, since
 * each try would go all the way back to the same obstacle. */
static bool compute_what_is_shown(const wgi_outline *outline) {
    wgt_tape *tape = outline->tape;
    for (uint32_t index = 0; index < outline->end && wgi_ok(tape); index++) {
        if (!wgi_is_pending(wgi_node_at(tape, index)))
            continue;
        wgi_outline_node *node = &outline->nodes[index];
        const wgi_node_info info = wgi_node_info_at(tape, index);
        for (size_t i = 0; i < info.count; i++)
            node->is_blocked |= outline->nodes[info.in[i]].is_blocked;
        if (node->is_shown && !node->is_blocked && !wgi_compute(&info.y, 1)) {
            node->is_blocked = true;
            wgi_forgive(tape);
        }
    }
    if (wgi_ok(tape) && !wgi_separate_twins(tape))
        wgi_forgive(tape);
    return wgi_ok(tape);
}

static void paint(wgt_tape *tape, const wgt_var *target, wgt_drawing drawing, FILE *stream,
                  const char *error) {
    static void (*const painters[])(wgi_canvas *) = {
        [WGT_TABLE] = wgi_draw_table, [WGT_DOT] = wgi_draw_dot, [WGT_TRACE] = wgi_draw_trace};
    const size_t position = tape->work.position;
    wgi_canvas canvas = {.tape = tape, .stream = stream, .error = error};
    if (wgi_make_outline(&canvas.outline, tape, target) && compute_what_is_shown(&canvas.outline) &&
        wgi_start_edges(&canvas.edges, &canvas.outline)) {
        painters[drawing](&canvas);
        wgi_drop_edges(&canvas.edges);
    }
    wgi_arena_back_to(&tape->work, position);
}

static bool check_request(const char *call, wgt_tape *tape, const wgt_var *target,
                          wgt_drawing drawing, const FILE *stream) {
    if (!stream)
        wgt_fail(tape, WGT_ERROR_ARGUMENT, "%s: the stream is NULL", call);
    else if ((unsigned)drawing > WGT_TRACE)
        wgt_fail(tape, WGT_ERROR_ARGUMENT, "%s: %d is not a drawing", call, (int)drawing);
    else if (target && wgi_is_gradient(*target))
        wgt_fail(tape, WGT_ERROR_ARGUMENT, "%s: a result of wgt_grad is not on the tape", call);
    else if (target)
        wgi_look_up_node(call, *target, false);
    return wgi_ok(tape);
}

/* The edges' numbers take ops, which do nothing on a failed tape and may meet a NaN. So the tape's
 * error and its check_finite are put aside meanwhile. */
static wgt_status draw(const char *call, wgt_tape *tape, const wgt_var *target, wgt_drawing drawing,
                       FILE *stream) {
    if (!tape)
        return WGT_ERROR_MEMORY;
    const bool check_finite = tape->check_finite;
    wgi_earlier_error earlier;
    wgi_put_error_aside(tape, &earlier);
    tape->check_finite = false;
    tape->deferral.pauses++;
    if (check_request(call, tape, target, drawing, stream)) {
        paint(tape, target, drawing, stream, earlier.error.text);
        if (fflush(stream) != 0 || ferror(stream))
            wgt_fail(tape, WGT_ERROR_IO, "%s: the stream refused a write", call);
    }
    const wgt_status status = tape->error.status;
    tape->deferral.pauses--;
    tape->check_finite = check_finite;
    wgi_restore_error(tape, &earlier);
    return status;
}

wgt_status wgt_write_table(wgt_tape *tape, FILE *stream) {
    return draw("write_table", tape, NULL, WGT_TABLE, stream);
}

wgt_status wgt_write_dot(wgt_tape *tape, FILE *stream) {
    return draw("write_dot", tape, NULL, WGT_DOT, stream);
}

wgt_status wgt_write_trace(wgt_tape *tape, FILE *stream) {
    return draw("write_trace", tape, NULL, WGT_TRACE, stream);
}

wgt_status wgt_write_part(wgt_var y, wgt_drawing drawing, FILE *stream) {
    return draw("write_part", y.tape, &y, drawing, stream);
}
