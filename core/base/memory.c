/* The default allocator, aligned allocation on top of any allocator, and arenas. */
#include "core/base/memory.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/system.h"

/* AddressSanitizer is told which bytes of an arena are in use, and a poisoned gap follows each
 * allocation. */
#ifdef __has_feature
#define CLANG_HAS __has_feature
#else
#define CLANG_HAS(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || CLANG_HAS(address_sanitizer)
#include <sanitizer/asan_interface.h>
#define FORBID __asan_poison_memory_region
#define ALLOW __asan_unpoison_memory_region
enum { GAP = 32 };
#else
#define FORBID(memory, size) (void)0
#define ALLOW(memory, size) (void)0
enum { GAP = 0 };
#endif

enum { FIRST_BLOCK = 16 << 10 };

/* Large arrays go on huge pages, which spares matrix products most of their TLB misses. The ends of
 * an array stay on small ones: a tensor of 2 MB, with its header, would otherwise take 4 MB. */
static void *on_huge_pages(char *memory, size_t size) {
    const size_t skipped = -(uintptr_t)memory % WGI_HUGE_PAGE;
    if (memory && size >= skipped + WGI_HUGE_PAGE)
        wgi_use_huge_pages(memory + skipped, (size - skipped) / WGI_HUGE_PAGE * WGI_HUGE_PAGE);
    return memory;
}

static void *default_allocate(void *user, size_t size) {
    (void)user;
    return size < WGI_HUGE_PAGE ? malloc(size) : on_huge_pages(wgi_malloc_large(size), size);
}

static void default_release(void *user, void *memory, size_t size) {
    (void)user, (void)size;
    free(memory);
}

const wgt_allocator wgi_default_allocator = {default_allocate, default_release, NULL};

/* What the allocator returned, kept just before the aligned memory for wgi_release. */
typedef struct origin {
    void *memory;
    size_t size;
} origin;

enum { HEADER = sizeof(origin) + WGI_ALIGNMENT };

static void *aligned_in(char *memory, size_t size) {
    if (!memory)
        return NULL;
    char *aligned = memory + sizeof(origin);
    aligned += -(uintptr_t)aligned % WGI_ALIGNMENT;
    ((origin *)aligned)[-1] = (origin){memory, size};
    return aligned;
}

void *wgi_allocate(const wgt_allocator *allocator, size_t size) {
    if (size > PTRDIFF_MAX / 2)
        return NULL;
    return aligned_in(allocator->allocate(allocator->user, size + HEADER), size + HEADER);
}

void *wgi_allocate_pages(const wgt_allocator *allocator, size_t size, size_t held) {
    const size_t few_pages = 2 * WGI_HUGE_PAGE;
    if (allocator->allocate == default_allocate && size >= WGI_HUGE_PAGE / 2 &&
        size < 2 * few_pages && held < few_pages)
        size = wgi_round_up(size + HEADER, WGI_HUGE_PAGE) - HEADER;
    return wgi_allocate(allocator, size);
}

void *wgi_allocate_zeros(const wgt_allocator *allocator, size_t size, size_t held) {
    if (allocator->allocate == default_allocate && size >= WGI_HUGE_PAGE && size <= PTRDIFF_MAX / 2)
        return aligned_in(on_huge_pages(calloc(1, size + HEADER), size + HEADER), size + HEADER);
    void *memory = wgi_allocate_pages(allocator, size, held);
    return memory ? memset(memory, 0, size) : NULL;
}

void wgi_release(const wgt_allocator *allocator, void *memory) {
    if (!memory)
        return;
    origin found = ((origin *)memory)[-1];
    ALLOW(found.memory, found.size);
    allocator->release(allocator->user, found.memory, found.size);
}

void *wgi_grow(const wgt_allocator *allocator, void *items, size_t item_size, size_t count,
               size_t *capacity) {
    if (count < *capacity)
        return items;
    size_t larger = wgi_max(8, 2 * count);
    void *copy = wgi_allocate(allocator, larger * item_size);
    if (!copy)
        return NULL;
    if (items)
        memcpy(copy, items, *capacity * item_size);
    wgi_release(allocator, items);
    *capacity = larger;
    return copy;
}

void *wgi_reuse(wgi_reused *block, size_t size) {
    if (size > block->size) {
        wgi_reused_free(block);
        block->memory = wgi_allocate(block->allocator, size);
        block->size = block->memory ? size : 0;
    }
    return block->memory;
}

void wgi_reused_free(wgi_reused *block) {
    wgi_release(block->allocator, block->memory);
    *block = (wgi_reused){.allocator = block->allocator};
}

/* A block holds the positions from `start` to `start + size`. */
struct wgi_block {
    wgi_block *previous, *next;
    size_t start, size;
    _Alignas(WGI_ALIGNMENT) char bytes[];
};

/* A new block is an eighth of what the arena holds. With the default allocator it is soon at least
 * 512 kB: malloc would give many small blocks back to the system, and each compilation would fault
 * their pages in again. It keeps a large block, whose untouched pages take no memory. */
static size_t usual_size(const wgi_arena *arena, size_t held) {
    const bool skips_small =
        arena->allocator->allocate == default_allocate && held >= 4 * (size_t)FIRST_BLOCK;
    return wgi_max(skips_small ? WGI_HUGE_PAGE / 4 : FIRST_BLOCK, held / 8);
}

/* About `usual` bytes. Large requests tend to recur with small ones in between, so a block holds a
 * whole number of them, and a little more for each. */
static size_t block_size(size_t request, size_t usual) {
    const size_t each = request + wgi_min(request / 8, FIRST_BLOCK);
    return wgi_round_up(each > usual / 16 ? wgi_max(usual / each, 1) * each : usual, WGI_ALIGNMENT);
}

/* Moves on to a block of at least `size` bytes, which replaces the next one if that is smaller. */
static bool advance(wgi_arena *arena, size_t size) {
    wgi_block *current = arena->block, *next = current ? current->next : NULL;
    size_t start = current ? current->start + current->size : 0;
    if (!next || next->size < size) {
        size = block_size(size, usual_size(arena, start));
        wgi_block *fresh = wgi_allocate_pages(arena->allocator, sizeof *fresh + size, start);
        if (!fresh)
            return false;
        fresh->size = size;
        FORBID(fresh->bytes, size);
        fresh->next = next ? next->next : NULL;
        wgi_release(arena->allocator, next);
        next = fresh;
    }
    if (current)
        current->next = next;
    next->previous = current;
    next->start = arena->position = start;
    arena->block = next;
    return true;
}

void *wgi_arena_take(wgi_arena *arena, size_t size) {
    if (size > PTRDIFF_MAX / 2)
        return NULL;
    size_t spare = size >= WGI_ALIGNMENT ? WGI_ALIGNMENT - 1 : 7;
    size_t position = (arena->position + spare) & ~spare;
    if (!arena->block || position + size + GAP > arena->block->start + arena->block->size) {
        if (!advance(arena, size + GAP))
            return NULL;
        position = arena->position;
    }
    arena->position = position + size + GAP;
    char *memory = arena->block->bytes + (position - arena->block->start);
    ALLOW(memory, size);
    return memory;
}

void wgi_arena_back_to(wgi_arena *arena, size_t position) {
    if (position >= arena->position)
        return;
    while (arena->block->start > position) {
        FORBID(arena->block->bytes, arena->block->size);
        arena->block = arena->block->previous;
    }
    FORBID(arena->block->bytes + (position - arena->block->start),
           wgi_min(arena->position, arena->block->start + arena->block->size) - position);
    arena->position = position;
}

void wgi_arena_free(wgi_arena *arena) {
    wgi_arena_back_to(arena, 0);
    while (arena->block) {
        wgi_block *next = arena->block->next;
        wgi_release(arena->allocator, arena->block);
        arena->block = next;
    }
}
