/* The vector primitives of vector/simd.h for AVX2 with FMA. */
#include <immintrin.h>

#define REGISTERS 16
/* 12 sums, 2 vectors of b and 1 of a. An iteration is only 6 cycles, so the loop is unrolled. */
#define MR 6
#define NR_VECTORS 2
#define K_UNROLL 4
#define KC 256
#define SPARSE_PANELS 4
#define IN_REGISTER(a) __asm__("" : "+v"(a))
typedef real vec __attribute__((vector_size(32)));
typedef real_bits bits __attribute__((vector_size(32)));

#define TYPED(name) BY_TYPE(_mm256_##name##_ps, _mm256_##name##_pd)

INLINE vec v_fma(vec a, vec b, vec c) { return TYPED(fmadd)(a, b, c); }
#define v_nonzero_bits(a) TYPED(movemask)(TYPED(cmp)(a, V(0), _CMP_NEQ_UQ))
#define v_if_larger TYPED(max)
#define v_if_smaller TYPED(min)
INLINE vec v_sqrt(vec a) { return TYPED(sqrt)(a); }

/* With 15 of 16 registers in use, GCC would otherwise move the sums about, and spill some. */
#define v_accumulate v_accumulate
INLINE vec v_accumulate(vec a, vec b, vec c) {
    __asm__ volatile(BY_TYPE("vfmadd231ps", "vfmadd231pd") " %2, %1, %0"
                     : "+x"(c)
                     : "x"(a), "x"(b));
    return c;
}

INLINE __m256i first_lanes(size_t count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)(count * sizeof(real))),
                              _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28));
}

INLINE vec v_load_part(const real *from, size_t count) {
    return TYPED(maskload)(from, first_lanes(count));
}

/* A masked store takes up to 40 operations on AMD's cores before Zen 4, so this stores halves. */
INLINE void v_store_part(real *to, vec a, size_t count) {
    const size_t bytes = count * sizeof(real);
    char *at = (char *)to;
    __m128i rest = _mm256_castsi256_si128((__m256i)a);
    if (bytes >= 16) {
        _mm_storeu_si128((void *)at, rest);
        at += 16, rest = _mm256_extracti128_si256((__m256i)a, 1);
    }
    if (bytes == 32)
        _mm_storeu_si128((void *)at, rest);
    if (bytes & 8) {
        _mm_storel_epi64((void *)at, rest);
        at += 8, rest = _mm_unpackhi_epi64(rest, rest);
    }
    if (bytes & 4)
        _mm_store_ss((void *)at, _mm_castsi128_ps(rest));
}

#if WGI_BITS == 32
#define v_from_bytes(p) _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)(p))))
#endif

/* The unpack instructions zip within each 128-bit half. */
INLINE vec v_zip_low(vec a, vec b) {
    vec low = TYPED(unpacklo)(a, b), high = TYPED(unpackhi)(a, b);
    return TYPED(permute2f128)(low, high, 0x20);
}

INLINE vec v_zip_high(vec a, vec b) {
    vec low = TYPED(unpacklo)(a, b), high = TYPED(unpackhi)(a, b);
    return TYPED(permute2f128)(low, high, 0x31);
}
