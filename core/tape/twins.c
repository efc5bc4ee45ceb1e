/* Finds twins, through a table that has the latest view of each kind. */
#include "core/tape/twins.h"

enum { LEFT_ALONE = 8, SMALLEST_BYTES = 1024 };

/* The node that is viewed. Twins count as one here, so that equal views of them are twins too. */
static uint32_t viewed(const wgt_tape *tape, const wgi_details *view) {
    const uint32_t first = wgi_first_twin(wgi_node_at(tape, view->in[0]));
    return first ? first - 1 : view->in[0];
}

static uint64_t key_of(const wgt_tape *tape, const wgi_details *view) {
    const wgt_shape *shape = &view->value.shape;
    uint64_t key = wgi_mix(wgi_mix((uintptr_t)view->op) + viewed(tape, view));
    key = wgi_hash(key, shape->size, (size_t)shape->rank * sizeof *shape->size);
    return wgi_hash(key, view->attr, view->attr_size) | 1;
}

static bool are_alike(const wgt_tape *tape, const wgi_details *a, const wgi_details *b) {
    return a->op == b->op && viewed(tape, a) == viewed(tape, b) &&
           !wgi_mismatch(&a->value, &b->value) && a->attr_size == b->attr_size &&
           (!a->attr_size || memcmp(a->attr, b->attr, a->attr_size) == 0);
}

wgt_var wgi_find_twins(wgt_var view) {
    wgt_tape *tape = view.tape;
    if (!wgi_ok(tape) || tape->pinned || !(wgi_node_of(view)->flags & WGI_TAKES_GRADIENT))
        return view;
    wgi_details *details = wgi_node_of(view)->details;
    if (wgi_bytes(&details->value) < SMALLEST_BYTES)
        return view;
    if (tape->views.count > tape->count) /* most are of nodes that rewinds have dropped */
        wgi_table_clear(&tape->views, &tape->allocator);
    wgi_entry *latest = wgi_table_put(&tape->views, &tape->allocator, key_of(tape, details));
    if (!latest)
        return wgi_out_of_memory(tape, sizeof *latest);
    const wgi_node *before = wgi_live_node((wgt_var){tape, latest->number});
    latest->number = view.id;
    if (!before || !are_alike(tape, before->details, details))
        return view;
    details->repeats = (uint8_t)wgi_min(before->details->repeats + 1U, LEFT_ALONE);
    if (details->repeats == LEFT_ALONE)
        details->twin = before->details->twin ? before->details->twin : wgi_index(view) + 1;
    return view;
}
