/* A set is an offset into `words`. There it has either a count and that many members, or the word
 * UNION, its two parts, and the number of the last listing that visited it. */
#include "ops/derivatives/column_sets.h"

#include <stdlib.h>

enum { MOST_MERGED = 32 };
enum { FIRST_PART = 1, SECOND_PART, LAST_LISTING };
#define UNION UINT32_MAX

static bool append(wgi_column_sets *all, wgi_words *list, uint32_t word) {
    uint32_t *at =
        list->count < list->capacity ? list->at
        : list->count < UINT32_MAX - 1 && wgi_ok(all->tape)
            ? wgi_grow(&all->tape->allocator, list->at, sizeof *at, list->count, &list->capacity)
            : NULL;
    if (at)
        (list->at = at)[list->count++] = word;
    else
        wgi_out_of_memory(all->tape, 2 * list->count * sizeof *at);
    return at != NULL;
}

bool wgi_start_column_sets(wgi_column_sets *all, wgt_tape *tape, size_t columns) {
    *all = (wgi_column_sets){.tape = tape};
    all->listed = wgi_take_zeros(tape, &tape->work, columns * sizeof *all->listed);
    append(all, &all->words, 0);
    for (size_t column = 0; column < columns && wgi_ok(tape); column++)
        append(all, &all->words, 1), append(all, &all->words, (uint32_t)column);
    return wgi_ok(tape);
}

void wgi_free_column_sets(wgi_column_sets *all) {
    wgi_release(&all->tape->allocator, all->words.at);
    wgi_release(&all->tape->allocator, all->stack.at);
}

static uint32_t new_set(wgi_column_sets *all, const uint32_t *words, size_t count) {
    const uint32_t set = (uint32_t)all->words.count;
    for (size_t i = 0; i < count; i++)
        if (!append(all, &all->words, words[i]))
            return 0;
    return set;
}

uint32_t wgi_union(wgi_column_sets *all, uint32_t a, uint32_t b) {
    if (!a || !b || a == b)
        return a | b;
    const uint32_t *x = all->words.at + a, *y = all->words.at + b;
    if (*x > MOST_MERGED || *y > MOST_MERGED)
        return new_set(all, (uint32_t[]){UNION, a, b, 0}, 4);
    uint32_t merged[1 + 2 * MOST_MERGED], count = 0;
    for (uint32_t i = 1, j = 1; i <= *x || j <= *y;) {
        const uint32_t p = i <= *x ? x[i] : UINT32_MAX, q = j <= *y ? y[j] : UINT32_MAX;
        merged[++count] = p < q ? p : q;
        i += p <= q, j += q <= p;
    }
    merged[0] = count;
    return count == *x ? a : count == *y ? b : new_set(all, merged, 1 + (size_t)count);
}

/* Appends the members that this listing has not met, or stacks the parts of a union. */
static void visit(wgi_column_sets *all, uint32_t set) {
    uint32_t *words = all->words.at + set;
    if (*words == UNION && words[LAST_LISTING] != all->listings) {
        words[LAST_LISTING] = all->listings;
        append(all, &all->stack, words[FIRST_PART]), append(all, &all->stack, words[SECOND_PART]);
    }
    for (uint32_t i = 1, count = *words == UNION ? 0 : *words; i <= count; i++) {
        const uint32_t column = all->words.at[set + i];
        if (all->listed[column] != all->listings)
            all->listed[column] = all->listings, append(all, &all->words, column);
    }
}

static int ascending(const void *a, const void *b) {
    const uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

/* A union keeps the list as its only part, so that it is not walked again. */
const uint32_t *wgi_members(wgi_column_sets *all, uint32_t set) {
    if (all->words.at[set] != UNION)
        return all->words.at + set;
    if (!all->words.at[set + SECOND_PART])
        return all->words.at + all->words.at[set + FIRST_PART];
    const uint32_t list = new_set(all, (uint32_t[]){0}, 1);
    all->listings++;
    for (visit(all, set); all->stack.count && wgi_ok(all->tape);)
        visit(all, all->stack.at[--all->stack.count]);
    uint32_t *words = all->words.at;
    if (!wgi_ok(all->tape))
        return words;
    words[list] = (uint32_t)(all->words.count - list - 1);
    qsort(words + list + 1, words[list], sizeof *words, ascending);
    words[set + FIRST_PART] = list, words[set + SECOND_PART] = 0;
    return words + list;
}
