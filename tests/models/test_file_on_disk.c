/* Files by path. Each test works in a fresh folder. */
#include <sys/stat.h>
#include <unistd.h>

#include "tests/models/file_support.h"

#ifdef _WIN32
#define SEPARATOR "\\"
#define REMOVE(name) _wremove(L##name)
#else
#define SEPARATOR "/"
#define REMOVE remove
#endif

static void a_save_replaces_the_file_and_leaves_no_other(void **state) {
    bench *b = *state;
    for (wgt_format format = WGT_SAFETENSORS; format <= WGT_NPY; format++) {
        hold(b, format);
        assert_int_equal(wgt_file_save(b->file, b->store, format, "model"), WGT_OK);
        assert_holds(b, "./model", format);
        assert_int_equal(count_files(false), 1);
    }
}

static void a_name_is_utf8(void **state) {
    bench *b = *state;
    assert_int_equal(make_folder("runs"), 0);
    const char *path = "runs" SEPARATOR "mod\xc3\xa8le \xe6\xa8\xa1\xe5\x9e\x8b";
    for (uint64_t seed = 1; seed <= 2; seed++) {
        hold(b, seed);
        assert_int_equal(save(b, path), WGT_OK);
        assert_holds(b, path, seed);
    }
    assert_int_equal(REMOVE("runs/mod\u00e8le \u6a21\u578b"), 0);
    assert_int_equal(rmdir("runs"), 0);
}

static void every_allocation_may_fail(void **state) {
    bench *b = *state;
    hold(b, 1);
    for (int loading = 0; loading < 2; loading++) {
        wgt_status status = WGT_ERROR_MEMORY;
        for (size_t calls = 1; status != WGT_OK; calls++) {
            b->counter.fail_from = b->counter.calls + calls;
            status = loading ? wgt_file_load(b->file, b->store, "model") : save(b, "model");
            b->counter.fail_from = 0;
            assert_refusal(b, status, status ? WGT_ERROR_MEMORY : WGT_OK, status ? "memory" : "");
            assert_true(status || calls > 2);
            assert_int_equal(count_files(false), loading || !status);
        }
    }
    assert_holds(b, "model", 1);
}

static void a_temporary_file_of_another_save_is_left_alone(void **state) {
    bench *b = *state;
    char theirs[64];
    snprintf(theirs, sizeof theirs, ".wengert-%ld-0.part", (long)getpid());
    hold(b, 1);
    save(b, "model");
    assert_int_equal(rename("model", theirs), 0);
    hold(b, 2);
    save(b, "model");
    assert_holds(b, theirs, 1);
    assert_holds(b, "model", 2);
}

static void what_is_no_file_is_refused(void **state) {
    bench *b = *state;
    assert_false(make_folder("folder") || fclose(fopen("empty", "w")));
    assert_refusal(b, save(b, "folder"), WGT_ERROR_IO, "not a regular file");
    assert_refusal(b, wgt_file_load(b->file, b->store, "folder"), WGT_ERROR_IO, "folder: ");
    assert_refusal(b, save(b, "none/model"), WGT_ERROR_IO, "none/model: cannot create");
    assert_refusal(b, save(b, ""), WGT_ERROR_IO, "cannot create");
    assert_refusal(b, wgt_file_load(b->file, b->store, "none"), WGT_ERROR_IO, "none: cannot open");
    assert_refusal(b, wgt_file_load(b->file, b->store, "empty"), WGT_ERROR_VALUE, "has 0 bytes");
    assert_int_equal(count_files(false), 2);
    assert_int_equal(rmdir("folder"), 0);
}

/* The file is a hole after its start, so it takes no room on the disk. */
static void a_large_file_is_refused_by_its_start(void **state) {
    bench *b = *state;
    const char *const rows[][2] = {{"GGUF0000", "GGUF"}, {"\1\1\1\6", "the limit is"}};
    for (size_t i = 0; i < COUNT(rows); i++) {
        FILE *stream = fopen("large", "w");
        assert_false(fputs(rows[i][0], stream) < 0 || fclose(stream) || truncate("large", 1 << 27));
        assert_int_not_equal(wgt_file_load(b->file, b->store, "large"), WGT_OK);
        assert_non_null(strstr(wgt_file_error(b->file), rows[i][1]));
        assert_in_range(b->counter.peak_bytes, 1, 1 << 12);
    }
}

static void a_long_path_leaves_room_for_the_cause(void **state) {
    char path[6000];
    snprintf(path, sizeof path, "%05900d/model", 0);
    assert_refusal(*state, save(*state, path), WGT_ERROR_IO, "0/model: cannot create");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        DISK_TEST(a_save_replaces_the_file_and_leaves_no_other),
        DISK_TEST(a_name_is_utf8),
        DISK_TEST(every_allocation_may_fail),
        DISK_TEST(a_temporary_file_of_another_save_is_left_alone),
        DISK_TEST(what_is_no_file_is_refused),
        DISK_TEST(a_large_file_is_refused_by_its_start),
        DISK_TEST(a_long_path_leaves_room_for_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
