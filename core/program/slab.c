/* Lays out the slab. Buffers are assigned to bins, and then each bin gets the lowest offset at
 * which it overlaps no bin that is live at the same time (greedy first fit). */
#include "core/program/slab.h"

#include "core/program/occupancy.h"

#include <math.h>
#include <string.h>

/* Fitting bins into each other's gaps takes time that grows with the square of their number. */
enum { MOST_FITTED = 1024 };

/* A stretch of the slab, for one buffer or for several of one size in turn. */
typedef struct bin {
    size_t size, first, last, offset;
    double weight;
    struct bin *next_free;
} bin;

/* A buffer of nonzero size, and the bin that it is assigned to. */
typedef struct allocation {
    wgi_slab_request *request;
    bin *assigned;
    struct allocation *next_starting, *next_ending;
} allocation;

/* The lists of the buffers whose lifetimes start, and end, at one step. */
typedef struct step_events {
    allocation *starting, *ending;
} step_events;

typedef struct planner {
    wgi_slab *slab;
    wgi_workspace *work;
    allocation *allocations;
    step_events *events;
    bin *bins;
    size_t allocation_count, bin_count;
    wgi_table free_by_size;
} planner;

static size_t size_of(const planner *layout, const allocation *each) {
    return wgi_round_up(each->request->size, layout->slab->alignment);
}

static bool list_allocations(planner *layout) {
    const wgi_slab *slab = layout->slab;
    for (size_t i = 0; i < slab->request_count; i++)
        layout->allocation_count += slab->requests[i].size != 0;
    allocation *next = layout->allocations =
        wgi_workspace_take(layout->work, layout->allocation_count * sizeof *next);
    layout->bins =
        wgi_workspace_take(layout->work, layout->allocation_count * sizeof *layout->bins);
    layout->events =
        wgi_workspace_take(layout->work, (slab->step_count + 1) * sizeof *layout->events);
    for (size_t i = slab->request_count; layout->events && i--;) {
        wgi_slab_request *request = &slab->requests[i];
        if (!request->size)
            continue;
        step_events *first = &layout->events[request->first];
        step_events *last = &layout->events[wgi_min(request->last, slab->step_count)];
        *next = (allocation){request, NULL, first->starting, last->ending};
        first->starting = last->ending = next++;
    }
    return layout->events != NULL;
}

static void assign_bin(planner *layout, allocation *added) {
    wgi_entry *free_list = wgi_table_find(&layout->free_by_size, size_of(layout, added));
    if (free_list && free_list->pointer) {
        added->assigned = free_list->pointer;
        free_list->pointer = added->assigned->next_free;
    } else {
        added->assigned = &layout->bins[layout->bin_count++];
        *added->assigned = (bin){size_of(layout, added), .first = added->request->first};
    }
    added->assigned->last = added->request->last;
}

static void free_bin(planner *layout, bin *freed) {
    wgi_entry *free_list = wgi_workspace_put(layout->work, &layout->free_by_size, freed->size);
    if (!free_list)
        return;
    freed->next_free = free_list->pointer;
    free_list->pointer = freed;
}

/* Each buffer gets a bin of its own. But with more than MOST_FITTED buffers, one takes over a free
 * bin of the same size if there is any. Also finds the live peak. */
static void fill_bins(planner *layout) {
    wgi_slab *slab = layout->slab;
    const bool reuses_bins = slab->shares && layout->allocation_count > MOST_FITTED;
    size_t live = 0;
    for (size_t i = 0; i <= slab->step_count; i++) {
        for (allocation *each = layout->events[i].starting; each; each = each->next_starting) {
            assign_bin(layout, each);
            live += size_of(layout, each);
        }
        slab->live_peak = wgi_max(slab->live_peak, live);
        for (const allocation *each = layout->events[i].ending; each; each = each->next_ending) {
            if (reuses_bins)
                free_bin(layout, each->assigned);
            live -= size_of(layout, each);
        }
    }
}

/* Gives the bin the lowest offset that is free for its whole lifetime, and inserts it into
 * `placed`, which is sorted by offset. */
static void fit(bin *added, bin **placed, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const bin *other = placed[i];
        if (other->first > added->last || other->last < added->first)
            continue;
        if (added->offset + added->size <= other->offset)
            break;
        added->offset = wgi_max(added->offset, other->offset + other->size);
    }
    for (; count && placed[count - 1]->offset > added->offset; count--)
        placed[count] = placed[count - 1];
    placed[count] = added;
}

/* Merges the sorted runs from[0, half) and from[half, count), heaviest first. */
static void merge_runs(bin *const *from, size_t half, size_t count, bin **to) {
    for (size_t low = 0, high = half; low < half || high < count;)
        *to++ = high == count || (low < half && from[low]->weight >= from[high]->weight)
                    ? from[low++]
                    : from[high++];
}

/* Lists the bins in descending order of size * lifetime^power, by a merge sort. `order` has room
 * for twice their number. */
static void sort_bins(planner *layout, bin **order, double power) {
    const size_t end = layout->slab->step_count, count = layout->bin_count;
    for (size_t i = 0; i < count; i++) {
        bin *each = order[i] = &layout->bins[i];
        double life = (double)(wgi_min(each->last, end) - each->first + 1);
        each->weight = (double)each->size * pow(life, power);
        each->offset = 0;
    }
    for (size_t run = 1; run < count; run *= 2) {
        for (size_t i = 0; i < count; i += 2 * run)
            merge_runs(order + i, wgi_min(run, count - i), wgi_min(2 * run, count - i),
                       order + count + i);
        memcpy((void *)order, (const void *)(order + count), count * sizeof(bin *));
    }
}

static bin **room_to_sort(planner *layout) {
    return (bin **)wgi_workspace_take(layout->work, 2 * layout->bin_count * sizeof(bin *));
}

/* Fits the bins in the order of sort_bins, and returns the slab's size. */
static size_t fit_bins(planner *layout, bin **order, double power) {
    sort_bins(layout, order, power);
    size_t size = 0;
    for (size_t i = 0; i < layout->bin_count; i++) {
        bin *each = order[i];
        fit(each, order, i);
        size = wgi_max(size, each->offset + each->size);
    }
    return size;
}

/* Largest first (power 0) is usually best, as the small bins fill the gaps. Other orders are tried
 * until one comes within 5% of the live peak; failing that, the best is kept. */
static void fit_best(planner *layout) {
    static const double powers[] = {0, 1, 0.5, 4, -0.5};
    const size_t peak = layout->slab->live_peak;
    bin **order = room_to_sort(layout);
    size_t best = 0, least = SIZE_MAX;
    for (size_t i = 0; order && i < sizeof powers / sizeof *powers; i++) {
        size_t size = fit_bins(layout, order, powers[i]);
        if (size <= peak + peak / 20)
            return;
        if (size < least)
            least = size, best = i;
    }
    if (order)
        fit_bins(layout, order, powers[best]);
}

/* Bins that serve one size each waste much if the sizes keep changing. This gives each buffer a bin
 * of its own again, and fits those, largest first, in a way that suits very many. */
static void fit_many(planner *layout) {
    layout->bin_count = layout->allocation_count;
    bin **order = room_to_sort(layout);
    const wgi_occupancy taken = wgi_new_occupancy(layout->slab->step_count, layout->work);
    for (size_t i = 0; i < layout->bin_count; i++) {
        allocation *each = &layout->allocations[i];
        each->assigned = &layout->bins[layout->bin_count - 1 - i]; /* in the requests' order */
        *each->assigned =
            (bin){size_of(layout, each), each->request->first, .last = each->request->last};
    }
    if (!order || !taken.periods)
        return;
    sort_bins(layout, order, 0);
    for (size_t i = 0; i < layout->bin_count; i++)
        order[i]->offset = wgi_occupy(&taken, order[i]->size, order[i]->first, order[i]->last);
}

/* Gives the requests their bins' offsets, unless an earlier layout was smaller. Offsets wrap around
 * only after a bin that ends past PTRDIFF_MAX. No memory has that size, and a back end can add to
 * it without wrapping in its turn. */
static void keep_if_smaller(const planner *layout) {
    size_t size = 0;
    for (size_t i = 0; i < layout->bin_count; i++)
        size = wgi_max(size, layout->bins[i].offset + layout->bins[i].size);
    if (layout->slab->size && layout->slab->size <= size)
        return;
    layout->slab->size = wgi_min(size, PTRDIFF_MAX);
    for (size_t i = 0; i < layout->allocation_count; i++)
        layout->allocations[i].request->offset = layout->allocations[i].assigned->offset;
}

void wgi_lay_out_slab(wgi_slab *slab, wgi_workspace *work) {
    const size_t position = work->arena.position;
    planner layout = {.slab = slab, .work = work};
    if (!list_allocations(&layout))
        return;
    fill_bins(&layout);
    wgi_release(work->arena.allocator, layout.free_by_size.entries);
    if (slab->shares && layout.bin_count <= MOST_FITTED)
        fit_best(&layout);
    else
        for (size_t i = 1; i < layout.bin_count; i++)
            layout.bins[i].offset = layout.bins[i - 1].offset + layout.bins[i - 1].size;
    keep_if_smaller(&layout);
    if (slab->shares && layout.allocation_count > MOST_FITTED &&
        slab->size > slab->live_peak + slab->live_peak / 10) {
        fit_many(&layout);
        keep_if_smaller(&layout);
    }
    wgi_arena_back_to(&work->arena, position);
}
