/* Files by path, with what POSIX and Linux add: links, owners, limits and pipes. */
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "tests/models/file_support.h"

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

static void links_to_a_file_that_is_yet_to_be_made_are_followed(void **state) {
    bench *b = *state;
    hold(b, 1);
    assert_false(mkdir("runs", 0700) || symlink("runs/last", "latest") ||
                 symlink("../model", "runs/last") || symlink("circle", "circle"));
    assert_int_equal(save(b, "latest"), WGT_OK);
    assert_holds(b, "model", 1);
    assert_refusal(b, save(b, "circle"), WGT_ERROR_IO, strerror(ELOOP));
    assert_int_equal(unlink("runs/last"), 0);
}

static void a_name_may_be_as_long_as_the_system_allows(void **state) {
    char name[256];
    snprintf(name, sizeof name, "%0255d", 0);
    hold(*state, 1);
    assert_int_equal(save(*state, name), WGT_OK);
    assert_holds(*state, name, 1);
}

enum { OTHER_USER = 4321, OTHER_GROUP = 8765 };

static void roots_save_keeps_the_owner(void **state) {
    bench *b = *state;
    hold(b, 1);
    save(b, "model");
    if (chmod("model", 0600) || chown("model", OTHER_USER, OTHER_GROUP))
        skip();
    assert_int_equal(save(b, "model"), WGT_OK);
    struct stat status;
    assert_int_equal(stat("model", &status), 0);
    assert_int_equal(status.st_uid, OTHER_USER);
    assert_int_equal(status.st_gid, OTHER_GROUP);
    assert_int_equal(status.st_mode & 0777, 0600);
}

static void an_access_control_list_is_kept(void **state) {
    /* A version, and then pairs of a tag with its permissions, and an id: the owner may read and
     * write, and so may one other user, but the group and the others may not. */
    const uint32_t acl[] = {2, 0x60001, ~0U, 0x60002, OTHER_USER, 4, ~0U, 0x60010, ~0U, 0x20, ~0U};
    const char *name = "system.posix_acl_access";
    uint32_t kept[COUNT(acl)];
    hold(*state, 1);
    save(*state, "model");
    if (setxattr("model", name, acl, sizeof acl, 0))
        skip();
    assert_int_equal(save(*state, "model"), WGT_OK);
    assert_int_equal(getxattr("model", name, kept, sizeof kept), sizeof kept);
    assert_memory_equal(kept, acl, sizeof acl);
}

static void a_write_protected_file_is_not_replaced(void **state) {
    bench *b = *state;
    const uid_t user = geteuid();
    hold(b, 1);
    save(b, "model");
    assert_false(chmod("model", 0444) || chmod(".", 0777));
    hold(b, 2);
    if (user == 0 && seteuid(OTHER_USER)) /* root may write to any file */
        skip();
    const wgt_status status = save(b, "model");
    assert_int_equal(seteuid(user), 0);
    assert_refusal(b, status, WGT_ERROR_IO, "write-protected");
    assert_holds(b, "model", 1);
}

/* What has been synced: f for a file and d for a folder, in capitals once "model" exists. */
static char syncs[8];
static int folders_fault; /* the errno of a folder's sync, or 0 */

/* Takes the place of the C library's, as the library is linked statically. */
int fsync(int fd) {
    struct stat status;
    const size_t count = strlen(syncs);
    assert_int_equal(fstat(fd, &status), 0);
    if (folders_fault && S_ISDIR(status.st_mode))
        return errno = folders_fault, -1;
    if (count + 1 < sizeof syncs)
        syncs[count] = (access("model", F_OK) ? "fd" : "FD")[S_ISDIR(status.st_mode)];
    return (int)syscall(SYS_fsync, fd);
}

static void the_file_is_synced_before_it_is_renamed_and_its_folder_after(void **state) {
    hold(*state, 1);
    memset(syncs, 0, sizeof syncs);
    assert_int_equal(save(*state, "model"), WGT_OK);
    assert_string_equal(syncs, "fD");
}

static void a_system_may_be_unable_to_sync_a_folder_but_may_not_fail_to(void **state) {
    const int faults[] = {EINVAL, EBADF, ENOTSUP, EIO};
    hold(*state, 1);
    for (size_t i = 0; i < COUNT(faults); i++) {
        folders_fault = faults[i];
        const wgt_status status = save(*state, "model");
        folders_fault = 0;
        assert_int_equal(status, faults[i] == EIO ? WGT_ERROR_IO : WGT_OK);
    }
}

static void a_pipe_is_refused(void **state) {
    bench *b = *state;
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_refusal(b, save(b, "pipe"), WGT_ERROR_IO, "not a regular file");
    assert_refusal(b, wgt_file_load(b->file, b->store, "pipe"), WGT_ERROR_IO, "not a regular");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        DISK_TEST(a_failed_write_leaves_the_earlier_file_whole),
        DISK_TEST(a_link_and_a_mode_are_kept),
        DISK_TEST(links_to_a_file_that_is_yet_to_be_made_are_followed),
        DISK_TEST(a_name_may_be_as_long_as_the_system_allows),
        DISK_TEST(roots_save_keeps_the_owner),
        DISK_TEST(an_access_control_list_is_kept),
        DISK_TEST(a_write_protected_file_is_not_replaced),
        DISK_TEST(the_file_is_synced_before_it_is_renamed_and_its_folder_after),
        DISK_TEST(a_system_may_be_unable_to_sync_a_folder_but_may_not_fail_to),
        DISK_TEST(a_pipe_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
