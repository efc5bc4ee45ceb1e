/* Works out what the nodes of a loop's body depend on. */
#include "core/tape/scan.h"

static bool is_smooth(const wgi_subgraph_node *node, size_t which) {
    return wgi_is_float(node->layout->type) && !wgi_is_detached(node->op, which);
}

/* Gives each state the bits of its next value, and returns whether any has changed. It goes up the
 * states and then down, so that a delay line (s0 <- s1 <- s2 ...) needs only one call. */
static bool pass_states_on(const wgi_scan *scan, uint8_t *bits) {
    bool changes = false;
    for (size_t turn = 0; turn < 2 * scan->states; turn++) {
        const size_t i = turn < scan->states ? turn : 2 * scan->states - 1 - turn;
        changes = changes || bits[scan->next[i]] & ~bits[i];
        bits[i] |= bits[scan->next[i]];
    }
    return changes;
}

void wgi_spread_forward(const wgi_scan *scan, uint8_t *bits, unsigned by_value) {
    do {
        for (uint32_t k = scan->body.input_count; k < scan->body.count; k++) {
            const wgi_subgraph_node *node = &scan->body.nodes[k];
            for (size_t i = 0; i < node->count; i++)
                bits[k] |= (uint8_t)(bits[node->in[i]] & (is_smooth(node, i) ? ~0U : by_value));
        }
    } while (pass_states_on(scan, bits));
}

void wgi_spread_backward(const wgi_scan *scan, bool *is_marked, bool smoothly) {
    for (bool changes = true; changes;) {
        for (uint32_t k = scan->body.count; k-- > scan->body.input_count;) {
            const wgi_subgraph_node *node = &scan->body.nodes[k];
            for (size_t i = 0; is_marked[k] && i < node->count; i++)
                is_marked[node->in[i]] |= !smoothly || is_smooth(node, i);
        }
        changes = false;
        for (size_t turn = 0; turn < 2 * scan->states; turn++) {
            const size_t i = turn < scan->states ? turn : 2 * scan->states - 1 - turn;
            changes = changes || (is_marked[i] && !is_marked[scan->next[i]]);
            is_marked[scan->next[i]] |= is_marked[i];
        }
    }
}

/* ---- The flags of the nodes ---- */

/* WGI_TAKES_GRADIENT and WGI_AFTER_POLE, which do not fit in a byte as they are. */
enum { TAKES_GRADIENT = 1, AFTER_POLE = 2 };

unsigned wgi_flags_in_body(const wgi_scan_attr *loop, uint32_t node) {
    return (loop->flags[node] & TAKES_GRADIENT ? WGI_TAKES_GRADIENT : 0U) |
           (loop->flags[node] & AFTER_POLE ? WGI_AFTER_POLE : 0U);
}

static bool has_pole_at(const wgi_subgraph_node *node, size_t which) {
    return node->op->kind == WGI_SCAN_NODE || (which < 2 && node->op->poles & WGI_INPUT(which));
}

const uint8_t *wgi_find_flags_in_body(const wgi_scan *scan, const wgt_var *in) {
    wgt_tape *tape = in->tape;
    uint8_t *flags = wgi_take(tape, &tape->values, scan->body.count);
    if (!flags)
        return NULL;
    memset(flags, 0, scan->body.count);
    for (uint32_t k = 0; k < scan->body.input_count; k++)
        flags[k] = (wgi_node_of(in[k])->flags & WGI_TAKES_GRADIENT ? TAKES_GRADIENT : 0) |
                   (wgi_node_of(in[k])->flags & WGI_AFTER_POLE ? AFTER_POLE : 0);
    wgi_spread_forward(scan, flags, 0);
    for (uint32_t k = scan->body.input_count; k < scan->body.count; k++) {
        const wgi_subgraph_node *node = &scan->body.nodes[k];
        for (size_t i = 0; i < node->count; i++)
            if (has_pole_at(node, i) && is_smooth(node, i) && flags[node->in[i]] & TAKES_GRADIENT)
                flags[k] |= AFTER_POLE;
    }
    wgi_spread_forward(scan, flags, 0);
    return flags;
}
