/* Files by path. Each test works in a fresh folder. */
#include <dirent.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/models/file_support.h"

#define DISK_TEST(function) cmocka_unit_test_setup_teardown(function, enter_folder, leave_folder)

enum { LARGE = 200000 }; /* floats that fill the writer's buffer several times */

static int enter_folder(void **state) {
    char folder[] = "files-XXXXXX";
    return !mkdtemp(folder) || chdir(folder) || open_bench(state);
}

static size_t count_files(bool and_remove) {
    DIR *folder = opendir(".");
    size_t count = 0;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            count += !and_remove || remove(entry->d_name) == 0;
    closedir(folder);
    return count;
}

static int leave_folder(void **state) {
    char folder[4096];
    count_files(true);
    return !getcwd(folder, sizeof folder) || chdir("..") || rmdir(folder) || close_bench(state);
}

static wgt_var weights(bench *b, uint64_t seed) {
    return random_tensor(b->tape, WGT_FLOAT32, WGT_SHAPE(LARGE), seed, -1, 1);
}

static void hold(bench *b, uint64_t seed) {
    empty_store(b);
    add(b, "array", weights(b, seed));
}

static wgt_status save(bench *b, const char *path) {
    return wgt_file_save(b->file, b->store, WGT_SAFETENSORS, path);
}

static void assert_holds(bench *b, const char *path, uint64_t seed) {
    empty_store(b);
    assert_int_equal(wgt_file_load(b->file, b->store, path), WGT_OK);
    assert_alike(stored(b, "array"), weights(b, seed), 0);
}

static void a_save_replaces_the_file_and_leaves_no_other(void **state) {
    bench *b = *state;
    for (wgt_format format = WGT_SAFETENSORS; format <= WGT_NPY; format++) {
        hold(b, format);
        assert_int_equal(wgt_file_save(b->file, b->store, format, "model"), WGT_OK);
        assert_holds(b, "./model", format);
        assert_int_equal(count_files(false), 1);
    }
}

static void a_failed_write_leaves_the_earlier_file_whole(void **state) {
    bench *b = *state;
    hold(b, 1);
    save(b, "model");
    hold(b, 2);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    for (rlim_t room = 0; room <= 4 * (rlim_t)LARGE; room += LARGE) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){room, usual.rlim_max});
        wgt_status status = save(b, "model");
        setrlimit(RLIMIT_FSIZE, &usual);
        assert_refusal(b, status, WGT_ERROR_IO, "file_save: model: cannot write it: ");
    }
    assert_refusal(b, wgt_file_save(b->file, b->store, 9, "model"), WGT_ERROR_ARGUMENT, "format");
    assert_int_equal(count_files(false), 1);
    assert_holds(b, "model", 1);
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

static void a_link_and_a_mode_are_kept(void **state) {
    bench *b = *state;
    hold(b, 1);
    save(b, "model");
    assert_false(chmod("model", 0660) || symlink("model", "latest"));
    hold(b, 2);
    assert_int_equal(save(b, "latest"), WGT_OK);
    struct stat status;
    assert_int_equal(stat("model", &status), 0);
    assert_int_equal(status.st_mode & 0777, 0660);
    assert_holds(b, "model", 2);
}

static void a_draft_of_another_save_is_left_alone(void **state) {
    bench *b = *state;
    char draft[64];
    snprintf(draft, sizeof draft, ".wengert-%ld-0.part", (long)getpid());
    hold(b, 1);
    save(b, "model");
    assert_int_equal(rename("model", draft), 0);
    hold(b, 2);
    save(b, "model");
    assert_holds(b, draft, 1);
    assert_holds(b, "model", 2);
}

static void what_is_no_file_is_refused(void **state) {
    bench *b = *state;
    assert_false(mkdir("folder", 0700) || mkfifo("pipe", 0600) || fclose(fopen("empty", "w")));
    const char *paths[] = {"folder", "pipe"};
    for (size_t i = 0; i < COUNT(paths); i++) {
        assert_refusal(b, save(b, paths[i]), WGT_ERROR_IO, "not a regular file");
        assert_refusal(b, wgt_file_load(b->file, b->store, paths[i]), WGT_ERROR_IO,
                       "not a regular");
    }
    assert_refusal(b, save(b, "none/model"), WGT_ERROR_IO, "none/model: cannot create");
    assert_refusal(b, save(b, ""), WGT_ERROR_IO, "cannot put it in place");
    assert_refusal(b, wgt_file_load(b->file, b->store, "none"), WGT_ERROR_IO, "none: cannot open");
    assert_refusal(b, wgt_file_load(b->file, b->store, "empty"), WGT_ERROR_VALUE, "has 0 bytes");
    assert_int_equal(count_files(false), 3);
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
        assert_in_range(b->counter.peak_bytes, 1, 1 << 20);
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
        DISK_TEST(a_failed_write_leaves_the_earlier_file_whole),
        DISK_TEST(every_allocation_may_fail),
        DISK_TEST(a_link_and_a_mode_are_kept),
        DISK_TEST(a_draft_of_another_save_is_left_alone),
        DISK_TEST(what_is_no_file_is_refused),
        DISK_TEST(a_large_file_is_refused_by_its_start),
        DISK_TEST(a_long_path_leaves_room_for_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
