/* NumPy's .npz, which is a zip of .npy files. */
#include <stdlib.h>
#ifdef HAVE_ZIP
#include <zip.h>
#endif

#include "tools/command/data/arrays.h"
#include "tools/command/data/parts.h"
#include "tools/command/support/errors.h"

#ifdef HAVE_ZIP

/* Reads on to the end, where libzip compares the checksum. `contents` has room for a byte more than
 * `size`, so that a longer member shows. */
static bool read_whole(bytes *contents, zip_file_t *stream, size_t size, const char *origin) {
    zip_int64_t count = 1;
    while (count > 0 && contents->size <= size) {
        count = zip_fread(stream, contents->data + contents->size, size + 1 - contents->size);
        contents->size += count > 0 ? (size_t)count : 0;
    }
    if (count < 0)
        return fail("cannot read %s: %s", origin, zip_file_strerror(stream));
    return contents->size == size || fail("%s is damaged; save it again", origin);
}

static bool unpack(bytes *contents, zip_t *archive, const char *name, const char *file) {
    const path origin = path_in(file, name);
    zip_stat_t entry;
    zip_file_t *stream = zip_stat(archive, name, 0, &entry) ? NULL : zip_fopen(archive, name, 0);
    if (!stream)
        return fail("cannot read %s: %s", origin.text, zip_strerror(archive));
    const bool ok = may_unpack_to(file, (double)entry.size, "if it should, unzip it") &&
                    reserve(contents, entry.size + 1) &&
                    read_whole(contents, stream, entry.size, origin.text);
    zip_fclose(stream);
    return ok;
}

static bool read_member(dataset *data, images *part, int kind, const char *name, void *archive) {
    const path origin = path_in(data->source.text, name);
    bytes contents = {0};
    array a = {0};
    const bool ok = unpack(&contents, archive, name, data->source.text) &&
                    decode_npy(&a, &contents, origin.text) &&
                    take_array(data, part, kind, &a, origin.text);
    free(contents.data);
    free(a.elements.data);
    return ok;
}

static bool assign_members(role_map *members, zip_t *archive, const char *file) {
    if (zip_name_locate(archive, "arr_2.npy", 0) >= 0)
        return fail("%s has three or more arrays with no names; save them as numpy.savez(FILE, "
                    "X_train=..., y_train=...)",
                    file);
    for (zip_int64_t i = 0; i < zip_get_num_entries(archive, 0); i++) {
        const char *name = zip_get_name(archive, (zip_uint64_t)i, 0);
        if (!name)
            return fail("cannot read %s: %s", file, zip_strerror(archive));
        if (!assign_role(members, name, role_of_array(name), file))
            return false;
    }
    return true;
}

bool read_npz(dataset *data, const char *file, dataset_parts wanted) {
    int code = 0;
    zip_t *archive = zip_open(file, ZIP_RDONLY, &code);
    if (!archive) {
        zip_error_t error;
        zip_error_init_with_code(&error, code);
        fail("cannot read %s: %s", file, zip_error_strerror(&error));
        zip_error_fini(&error);
        return false;
    }
    role_map members = {0};
    const bool ok = assign_members(&members, archive, file) &&
                    read_parts(data, &members, wanted, array_names, read_member, archive);
    zip_discard(archive);
    return ok;
}

#else

bool read_npz(dataset *data, const char *file, dataset_parts wanted) {
    (void)data, (void)wanted;
    return fail("cannot read %s: this build has no libzip; install it (on Debian, libzip-dev) and "
                "build again, or unzip the file",
                file);
}

#endif
