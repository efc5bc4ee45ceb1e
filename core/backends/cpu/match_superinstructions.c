/* Finds the superinstructions among the instructions of a fused loop. A pattern is matched from its
 * last instruction back along the inputs, so the order in which they were recorded does not matter.
 * The superinstruction then takes the place of that last one. */
#include "core/backends/cpu/loop.h"

#include <string.h>

typedef uint64_t mask;

static mask bit(size_t number) { return number == WGI_NO_OPERAND ? 0 : (mask)1 << number; }

typedef struct match {
    const wgi_tile_ops *all;
    const wgi_pattern *patterns;
    uint8_t operands[WGI_REGISTERS]; /* by register */
    mask ops;                        /* by their index in the list */
} match;

/* The index of the plain instruction that writes the operand, or the number of instructions. */
static size_t writer_of(const wgi_tile_ops *all, uint8_t operand) {
    size_t at = 0;
    while (at < all->count && (all->ops[at].superinstruction || all->ops[at].ids.out[0] != operand))
        at++;
    return at;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as a pattern is long */
static bool bind(match *found, uint8_t reg, uint8_t operand) {
    const wgi_tile_ops *all = found->all;
    if (found->operands[reg] != WGI_NO_OPERAND)
        return found->operands[reg] == operand;
    found->operands[reg] = operand;
    if (reg < WGI_MAX_INPUTS)
        return (reg < WGI_FIRST_NUMBER ? all->arrays : all->numbers) & bit(operand);
    const wgi_pattern *pattern = &found->patterns[reg - WGI_MAX_INPUTS];
    const size_t at = writer_of(all, operand);
    if (at == all->count || all->ops[at].opcode != pattern->opcode || found->ops & bit(at))
        return false;
    found->ops |= bit(at);
    const uint8_t *in = all->ops[at].ids.in;
    const match before = *found;
    if (bind(found, pattern->a, in[0]) && bind(found, pattern->b, in[1]))
        return true;
    *found = before;
    return (pattern->opcode == OP_add || pattern->opcode == OP_mul) &&
           bind(found, pattern->a, in[1]) && bind(found, pattern->b, in[0]);
}

static mask mask_of(const uint8_t *operands, size_t count) {
    mask all = 0;
    for (size_t i = 0; i < count; i++)
        all |= bit(operands[i]);
    return all;
}

/* Whether the matched instructions can all run at `last`. A result that is not stored must be a
 * temporary that nothing else reads, and one that is must not be needed sooner. Nor may an
 * instruction in between overwrite memory. */
static bool can_replace(const match *found, size_t length, size_t last) {
    const wgi_tile_ops *all = found->all;
    const mask results = mask_of(found->operands + WGI_MAX_INPUTS, length);
    mask hidden = 0;
    for (size_t i = 0; i < length; i++)
        hidden |= found->patterns[i].is_stored ? 0 : bit(found->operands[WGI_MAX_INPUTS + i]);
    if (hidden & ~all->temporaries || results & mask_of(found->operands, WGI_MAX_INPUTS))
        return false;
    for (size_t at = 0; at < all->count; at++) {
        const wgi_op_operands *ids = &all->ops[at].ids;
        const bool is_between = at < last && found->ops & (bit(at) - 1);
        if (!(found->ops & bit(at)) &&
            (mask_of(ids->in, WGI_MAX_INPUTS) & (at < last ? results : hidden) ||
             (is_between && mask_of(ids->out, WGI_MAX_RESULTS) & all->overwriting)))
            return false;
    }
    return true;
}

/* Returns the index that the superinstruction has in the shorter list. */
static size_t replace(wgi_tile_ops *all, const match *found, const wgi_superinstruction *with,
                      size_t last) {
    wgi_tile_op *op = &all->ops[last];
    op->superinstruction = with->kernel;
    memcpy(op->ids.in, found->operands, sizeof op->ids.in);
    for (size_t i = 0, stored = 0; i < with->length; i++)
        if (with->patterns[i].is_stored)
            op->ids.out[stored++] = found->operands[WGI_MAX_INPUTS + i];
    size_t kept = 0;
    for (size_t at = 0; at < all->count; at++)
        if (at == last || !(found->ops & bit(at)))
            all->ops[kept++] = all->ops[at];
    all->count = kept;
    return last + 1 - with->length;
}

static size_t match_at(wgi_tile_ops *all, size_t last, const wgi_superinstruction *candidate) {
    for (; candidate->length; candidate++) {
        if (candidate->patterns[candidate->length - 1].opcode != all->ops[last].opcode)
            continue;
        match found = {all, .patterns = candidate->patterns};
        memset(found.operands, WGI_NO_OPERAND, sizeof found.operands);
        if (bind(&found, (uint8_t)(WGI_MAX_INPUTS + candidate->length - 1),
                 all->ops[last].ids.out[0]) &&
            can_replace(&found, candidate->length, last))
            return replace(all, &found, candidate, last);
    }
    return last;
}

void wgi_find_superinstructions(wgi_tile_ops *all, const wgi_superinstruction *candidates) {
    for (size_t at = all->count; at--;)
        at = match_at(all, at, candidates);
}
