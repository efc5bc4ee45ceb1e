/* Loads and saves take no second copy of a tensor. */
#include "tests/models/file_support.h"

/* Each file holds 2 * HALF elements. HALF is no multiple of the pieces that are converted. */
enum { ROWS = 999, COLUMNS = 1001, HALF = ROWS * COLUMNS, LOADED = 2 * HALF * 4 };

typedef struct made_file {
    uint8_t *bytes;
    size_t size;
} made_file;

typedef enum coding { F32, F32_BIG_ENDIAN, F64, F16, BF16 } coding;
static const size_t widths[] = {[F32] = 4, [F32_BIG_ENDIAN] = 4, [F64] = 8, [F16] = 2, [BF16] = 2};

/* Element i is 1 + fraction / 128, which every float type holds exactly. */
static uint64_t fraction_at(size_t i) { return i % 127; }

static uint64_t bits_at(coding c, size_t i) {
    const uint64_t single = 0x3f800000 | fraction_at(i) << 16;
    return c == F64    ? 0x3ff0000000000000 | fraction_at(i) << 45
           : c == F16  ? 0x3c00 | fraction_at(i) << 3
           : c == BF16 ? single >> 16
                       : single;
}

/* The header and then the elements, in memory and in the file "f". */
static made_file make_file(blob header, coding c) {
    const size_t width = widths[c], size = header.size + width * 2 * HALF;
    const made_file file = {malloc(size), size};
    uint8_t *next = (uint8_t *)memcpy(file.bytes, header.bytes, header.size) + header.size;
    for (size_t i = 0; i < 2 * (size_t)HALF; i++)
        for (size_t byte = 0; byte < width; byte++)
            *next++ = (uint8_t)(bits_at(c, i) >> 8 * (c == F32_BIG_ENDIAN ? 3 - byte : byte));
    FILE *stream = fopen("f", "wb");
    assert_int_equal(fwrite(file.bytes, 1, size, stream), size);
    assert_int_equal(fclose(stream), 0);
    return file;
}

/* Two tensors, "a" and "b", whose bytes start `shift` past a multiple of 8. */
static made_file make_safetensors(const char *type, coding c, int shift) {
    char header[256];
    const size_t half = widths[c] * HALF;
    snprintf(header, sizeof header,
             "{\"a\":{\"dtype\":\"%s\",\"shape\":[%d],\"data_offsets\":[0,%zu]},"
             "\"b\":{\"dtype\":\"%s\",\"shape\":[%d],\"data_offsets\":[%zu,%zu]}}",
             type, HALF, half, type, HALF, half, 2 * half);
    for (size_t end = strlen(header); end % 8 != (size_t)shift; end++)
        memcpy(header + end, " ", 2);
    return make_file(safetensors_of(header, BYTES("")), c);
}

static void start_counting(bench *b) { b->counter.peak_bytes = b->counter.live_bytes; }

/* The most memory in use during the load, that of the store included. */
static size_t peak_of_load(bench *b, made_file file, bool by_path) {
    start_counting(b);
    assert_int_equal(by_path ? wgt_file_load(b->file, b->store, "f")
                             : wgt_file_decode(b->file, b->store, file.bytes, file.size),
                     WGT_OK);
    return b->counter.peak_bytes;
}

/* x holds the file's elements from `start` on. */
static void assert_elements(wgt_var x, size_t start) {
    const size_t count = wgt_size(x);
    float *values = malloc(count * sizeof *values);
    size_t right = 0;
    assert_int_equal(wgt_read(x, WGT_FLOAT32, values, count), WGT_OK);
    for (size_t i = 0; i < count; i++)
        right += values[i] == 1 + (float)fraction_at(start + i) / 128;
    free(values);
    assert_in_range(right, HALF, count);
    assert_int_equal(right, count);
}

static void safetensors_load_into_their_place(void **state) {
    static const struct {
        const char *type;
        coding coding;
        int shift;
    } kinds[] = {{"F32", F32, 0}, {"F32", F32, 1}, {"F16", F16, 1}, {"BF16", BF16, 0}};
    bench *b = *state;
    for (size_t i = 0; i < COUNT(kinds); i++) {
        const made_file file = make_safetensors(kinds[i].type, kinds[i].coding, kinds[i].shift);
        for (int by_path = 0; by_path < 2; by_path++) {
            empty_store(b);
            assert_in_range(peak_of_load(b, file, by_path), LOADED, LOADED / 10 * 11);
            assert_elements(stored(b, "a"), 0);
            assert_elements(stored(b, "b"), HALF);
        }
        free(file.bytes);
    }
}

static void an_array_loads_into_its_place(void **state) {
    static const struct {
        const char *type;
        coding coding;
        bool fortran;
    } kinds[] = {{"<f4", F32, false}, {">f4", F32_BIG_ENDIAN, false}, {"<f2", F16, true}};
    bench *b = *state;
    for (size_t i = 0; i < COUNT(kinds); i++) {
        char header[100];
        snprintf(header, sizeof header, "{'descr':'%s','fortran_order':%s,'shape':(%d,2,%d)}",
                 kinds[i].type, kinds[i].fortran ? "True" : "False", ROWS, COLUMNS);
        const made_file file = make_file(npy_of(1, header, BYTES("")), kinds[i].coding);
        empty_store(b);
        assert_in_range(peak_of_load(b, file, true), LOADED, LOADED / 10 * 11);
        const wgt_var x = stored(b, "array");
        assert_elements(kinds[i].fortran ? wgt_permute(x, WGT_AXES(2, 1, 0)) : x, 0);
        free(file.bytes);
    }
}

static void fill_with_zeros(bench *b) {
    empty_store(b);
    add(b, "a", wgt_full(b->tape, WGT_FLOAT32, WGT_SHAPE(HALF), 0));
    add(b, "b", wgt_full(b->tape, WGT_FLOAT32, WGT_SHAPE(HALF), 0));
}

/* Aligned float32 in memory needs no staging at all. */
static void overwriting_stages_one_copy_in_the_type_of_the_store(void **state) {
    bench *b = *state;
    for (int is_wide = 0; is_wide < 2; is_wide++) {
        const made_file file = make_safetensors(is_wide ? "F64" : "F32", is_wide ? F64 : F32, 0);
        for (int by_path = 0; by_path < 2; by_path++) {
            fill_with_zeros(b);
            const size_t tenths = is_wide || by_path ? 21 : 11;
            assert_in_range(peak_of_load(b, file, by_path), LOADED, LOADED / 10 * tenths);
            assert_elements(stored(b, "a"), 0);
            assert_elements(stored(b, "b"), HALF);
        }
        free(file.bytes);
    }
}

static void saving_takes_no_copy(void **state) {
    bench *b = *state;
    add(b, "array", wgt_full(b->tape, WGT_FLOAT32, WGT_SHAPE(2, HALF), 1));
    for (wgt_format format = WGT_SAFETENSORS; format <= WGT_NPY; format++) {
        start_counting(b);
        assert_int_equal(wgt_file_save(b->file, b->store, format, "f"), WGT_OK);
        assert_in_range(b->counter.peak_bytes, LOADED, LOADED / 10 * 11);
    }
}

/* The first tensor is in the store by the time that the second is read. */
static void a_bad_number_at_the_end_leaves_the_store_empty(void **state) {
    bench *b = *state;
    const blob file =
        safetensors_of("{\"a\":{\"dtype\":\"U8\",\"shape\":[],\"data_offsets\":[0,1]},"
                       "\"b\":{\"dtype\":\"U64\",\"shape\":[],\"data_offsets\":[1,9]}}",
                       BYTES("a1234567\xff"));
    assert_refusal(b, decode(b, file), WGT_ERROR_VALUE, "\"b\" holds an integer of 2^63 or more");
    assert_int_equal(wgt_store_count(b->store), 0);
}

/* An optimizer's state of version 1 is staged even where the store lacks it. Each I8 becomes 8
 * bytes, which would wrap to 8 in all. Only the header exists, as nothing more may be read. */
static void a_staged_size_does_not_wrap(void **state) {
    bench *b = *state;
    const size_t count = SIZE_MAX / 8 + 2;
    char header[160];
    snprintf(header, sizeof header,
             "{\"opt.w.momentum\":{\"dtype\":\"I8\",\"shape\":[%zu],\"data_offsets\":[0,%zu]}}",
             count, count);
    const blob file = safetensors_of(header, BYTES(""));
    add(b, "opt.settings", wgt_full(b->tape, WGT_FLOAT64, WGT_SHAPE(4), 0));
    assert_refusal(b, wgt_file_decode(b->file, b->store, file.bytes, file.size + count),
                   WGT_ERROR_MEMORY, "out of memory");
    assert_int_equal(wgt_store_count(b->store), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        DISK_TEST(safetensors_load_into_their_place),
        DISK_TEST(an_array_loads_into_its_place),
        DISK_TEST(overwriting_stages_one_copy_in_the_type_of_the_store),
        DISK_TEST(saving_takes_no_copy),
        FILE_TEST(a_bad_number_at_the_end_leaves_the_store_empty),
        FILE_TEST(a_staged_size_does_not_wrap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
