/* Block sizes for each kind of CPU, in the terms of BLIS. A product c = a b is cut into blocks of
 * KC terms, NC columns and MC rows, and those into register tiles of MR x NR. MR, NR and the
 * microkernel's KC belong to the instruction set: see isa/. */
#ifndef CORE_BACKENDS_CPU_TUNING_H
#define CORE_BACKENDS_CPU_TUNING_H

#include <stddef.h>

/* The least work worth a thread. One unit is reading an element, doing a cheap op, and writing it.
 * Less work is finished sooner than its data could move to another core's cache. */
#define WGI_GRAIN ((size_t)1 << 16)

#define WGI_LEAST_CACHED_BYTES ((size_t)256 << 10) /* of any CPU */

typedef struct wgi_tuning {
    size_t least_l1, least_l2; /* the smallest caches, in bytes, that this entry is for */

    size_t dots_kc_bytes; /* the bytes of KC terms for dot products */
    size_t mc;            /* a multiple of MR and of every vector's lanes */
    size_t b_block_bytes; /* KC x NC of b, which stays in the second-level cache */
    size_t c_row_bytes;   /* caps NC, so that some rows of c stay in the first-level cache */
    size_t small_bytes;   /* an operand this small is read in place, and not packed */
    size_t cached_bytes;  /* a product this small needs no prefetching */

    /* The most partial sums of a direct correlation, for threads to share. That does not depend on
     * the number of threads, so neither does the result. */
    size_t filter_gradient_parts;
} wgi_tuning;

/* The entry for these cache sizes, in bytes. 0 means unknown, and is taken as a recent
 * desktop's. */
const wgi_tuning *wgi_tuning_for(size_t l1, size_t l2);

/* Exported code has one thread and little memory, so it keeps no partial sums. */
extern const wgi_tuning wgi_export_tuning;

#endif
