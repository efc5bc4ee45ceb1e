#include "tools/command/data/loading.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "tools/command/data/arrays.h"
#include "tools/command/data/cifar.h"
#include "tools/command/data/formats.h"
#include "tools/command/data/parts.h"
#include "tools/command/data/picture_folders.h"
#include "tools/command/data/rows.h"
#include "tools/command/support/errors.h"
#include "tools/command/support/text.h"

static path member_of(const dataset *data, const char *name) {
    return is_file(data->source.text) ? data->source : path_in(data->source.text, name);
}

static bool read_array(dataset *data, images *part, int kind, const char *name, void *user) {
    (void)user;
    const path file = member_of(data, name);
    array a = {0};
    const bool ok = (data->is_standard ? read_idx : read_npy)(&a, file.text) &&
                    take_array(data, part, kind, &a, file.text);
    free(a.elements.data);
    return ok;
}

static bool read_rows(dataset *data, images *part, int kind, const char *name, void *user) {
    (void)kind;
    return read_table_part(data, part, member_of(data, name).text, user);
}

static bool read_files(dataset *data, data_format f, dataset_parts wanted, read_request how) {
    static usual_names table_names = {{"train.csv"}, {"val.csv"}, {"test.csv"}};
    static usual_names idx_names = {{"train-images-idx3-ubyte", "train-labels-idx1-ubyte"},
                                    {"val-images-idx3-ubyte", "val-labels-idx1-ubyte"},
                                    {"t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte"}};
    role_map files = {0};
    if (!assign_files(&files, data->source.text, f))
        return false;
    if (f == TABLE)
        return read_parts(data, &files, wanted, table_names, read_rows, &how);
    if (f != NPZ)
        return read_parts(data, &files, wanted, f == IDX ? idx_names : array_names, read_array,
                          NULL);
    data->source = member_of(data, files.names[TRAINING][SAMPLES_ROLE]);
    return read_npz(data, data->source.text, wanted);
}

static bool read_format(dataset *data, data_format f, dataset_parts wanted,
                        const read_request *how) {
    if (how->target && f != TABLE)
        return fail("--target names a column, and %s holds no table", data->source.text);
    if (f <= CIFAR_100)
        return read_cifar(data, f == CIFAR_10 ? &cifar10 : &cifar100, wanted);
    return f == PICTURES ? read_picture_folders(data, wanted, how)
                         : read_files(data, f, wanted, *how);
}

static bool check_same_size(const dataset *data, int part) {
    const wgt_shape training = data->parts[TRAINING].sample, other = data->parts[part].sample;
    if (data->parts[TRAINING].count == 0 || data->parts[part].count == 0 ||
        (training.rank == other.rank && features_of(training) == features_of(other)))
        return true;
    return fail("%s: training samples are %s, but %s samples %s; take all the files from one data "
                "set",
                data->source.text, text_of_shape(training).text, name_of_part(part),
                text_of_shape(other).text);
}

static path cache_folder(void) {
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    return cache && *cache ? path_in(cache, "wengert")
                           : path_in(home ? home : "", ".cache/wengert");
}

bool dataset_load(dataset *data, const char *where, dataset_parts wanted, const read_request *how) {
    *data = (dataset){0};
    const path cache = cache_folder();
    where = where ? where : cache.text;
    if (access(where, F_OK) != 0)
        return fail("cannot open %s: %s; give --data a data set, or let tools/run fetch CIFAR-10",
                    where, strerror(errno));
    const data_format f = find_dataset(data, where, wanted);
    if (f == NO_FORMAT || !read_format(data, f, wanted, how))
        return false;
    if (data->names.list.count > 0) /* labels that are names need no file of them */
        data->names_file.text[0] = '\0';
    return check_same_size(data, VALIDATION) && check_same_size(data, TEST) &&
           note_spellings(&data->respelled, &data->notes);
}
