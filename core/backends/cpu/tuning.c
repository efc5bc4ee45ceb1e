/* The table of block sizes, by cache size. */
#include "core/backends/cpu/tuning.h"

#define KB ((size_t)1 << 10)

/* The first entry that fits is taken. The dots' KC and the parts decide how sums are grouped, so
 * they are the same in every entry: results then depend on the instruction set alone, and not on
 * the caches. */
/* clang-format off */
static const wgi_tuning tunings[] = {
    /* L1      L2        dots    MC  b block   c row   small    cached     parts */
    {32 * KB, 512 * KB, 3 * KB, 48, 384 * KB, 2 * KB, 16 * KB, 1024 * KB, 8}, /* Zen, Xeon */
    {32 * KB, 256 * KB, 3 * KB, 48, 192 * KB, 2 * KB, 16 * KB,  512 * KB, 8}, /* Haswell */
    {      0,        0, 3 * KB, 48,  96 * KB, 1 * KB,  8 * KB, WGI_LEAST_CACHED_BYTES, 8},
};
/* clang-format on */

const wgi_tuning wgi_export_tuning = {.filter_gradient_parts = 1};

const wgi_tuning *wgi_tuning_for(size_t l1, size_t l2) {
    const wgi_tuning *entry = tunings;
    while ((l1 && l1 < entry->least_l1) || (l2 && l2 < entry->least_l2))
        entry++;
    return entry;
}
