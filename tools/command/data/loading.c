#include "tools/command/data/loading.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "tools/command/data/arrays.h"
#include "tools/command/data/cifar.h"
#include "tools/command/data/parts.h"
#include "tools/command/data/picture_folders.h"
#include "tools/command/data/rows.h"
#include "tools/command/support/errors.h"
#include "tools/command/support/text.h"

/* In order of preference, for a folder that holds several data sets. Those up to PICKLES may lie in
 * a subfolder. */
typedef enum format { CIFAR_10, CIFAR_100, IDX, NPY, PICKLES, PICTURES, NPZ, TABLE, NONE } format;

static const struct {
    const char *name;
    const char *names_file; /* if it is there, it has a class's name on each line */
    role_reader *role_of;
} formats[NONE] = {
    [CIFAR_10] = {"CIFAR-10", "batches.meta.txt", NULL},
    [CIFAR_100] = {"CIFAR-100", "fine_label_names.txt", NULL},
    [IDX] = {"IDX", "classes.txt", role_of_idx},
    [NPY] = {"NumPy arrays", "classes.txt", role_of_array},
    [PICTURES] = {"pictures", NULL, NULL},
    [NPZ] = {"NumPy arrays", NULL, role_of_npz},
    [TABLE] = {"CSV", NULL, role_of_table},
};

/* ---- Finding it -------------------------------------------------------------------------- */

static data_role role_in(const char *folder, const char *name, format f) {
    const data_role its = formats[f].role_of(name);
    return its.part == NO_ROLE || is_file(path_in(folder, name).text) ? its
                                                                      : (data_role){NO_ROLE, 0};
}

static bool find_pickle(const char *folder, path *found) {
    return find_file(folder, "data_batch_1", found) || find_file(folder, "train", found);
}

/* Any one of the format's files is enough, so that a later error can name those that are
 * missing. */
static bool holds(const char *folder, format f) {
    path pickle;
    if (f <= CIFAR_100)
        return holds_cifar(folder, f == CIFAR_10 ? &cifar10 : &cifar100, ALL_SAMPLES);
    if (!formats[f].role_of)
        return f == PICKLES ? find_pickle(folder, &pickle) : holds_picture_folders(folder);
    listing entries = list_folder(folder);
    bool has_one = false;
    for (int i = 0; i < entries.count && !has_one; i++) {
        const data_role its = role_in(folder, name_in(entries, i), f);
        has_one = its.part < ALL_SAMPLES || (its.part == ALL_SAMPLES && its.kind == SAMPLES_ROLE);
    }
    listing_free(entries);
    return has_one;
}

static format format_in(const char *folder, format first, format last) {
    while (first <= last && !holds(folder, first))
        first++;
    return first <= last ? first : NONE;
}

/* Looks in the subfolders for a format that is preferred to `best`, and sets `folder` to its. */
static bool search_subfolders(const char *root, format *best, path *folder) {
    listing entries = list_folder(root);
    if (entries.count < 0)
        return refuse_folder(root);
    path rival = {""}; /* another folder that is as good */
    for (int i = 0; i < entries.count; i++) {
        const path child = path_in(root, name_in(entries, i));
        const format found =
            is_folder(child.text) ? format_in(child.text, CIFAR_10, PICKLES) : NONE;
        if (found < *best)
            *best = found, *folder = child, rival.text[0] = '\0';
        else if (found == *best && found < PICKLES)
            rival = child;
    }
    listing_free(entries);
    return !rival.text[0] ||
           fail("%s and %s both hold a data set; give --data the one that you mean", folder->text,
                rival.text);
}

static format format_of_folder(const char *root, path *folder) {
    format best = format_in(root, CIFAR_10, PICKLES);
    if (best >= PICKLES && !search_subfolders(root, &best, folder))
        return NONE;
    best = best == NONE ? format_in(root, PICTURES, TABLE) : best;
    if (best == NONE)
        fail("no data set in %s or directly under it; give --data a CSV file, a .npz file, or a "
             "folder of arrays (X.npy, y.npy), of pictures in a subfolder for each class, of IDX "
             "files (train-images-idx3-ubyte ...), of CIFAR-10 (data_batch_1.bin ...) or of "
             "CIFAR-100 (train.bin ...), or let tools/run fetch CIFAR-10",
             root);
    return best;
}

/* A file that is one of several stands for its folder. Any other is taken for a table. */
static format locate(const char *where, path *source) {
    snprintf(source->text, sizeof source->text, "%s", where);
    if (!is_file(where))
        return format_of_folder(where, source);
    if (!has_suffix(where, ".npy") && !has_suffix(where, ".bin") &&
        role_of_idx(base_name(where)).part == NO_ROLE)
        return has_suffix(where, ".npz") ? NPZ : TABLE;
    const path folder = *source = folder_of(where);
    return format_of_folder(folder.text, source);
}

/* ---- Reading it -------------------------------------------------------------------------- */

static bool cast_files(cast *files, const char *source, format f) {
    if (is_file(source)) {
        *files = (cast){{{"."}}, .is_undivided = true};
        return true;
    }
    listing entries = list_folder(source);
    bool ok = true;
    for (int i = 0; ok && i < entries.count; i++)
        if (role_in(source, name_in(entries, i), f).part < ALL_SAMPLES)
            ok = add_to_cast(files, name_in(entries, i), role_in(source, name_in(entries, i), f),
                             source);
    /* Beside train.csv, the other tables are not the data. */
    const bool takes_others = f != TABLE || !*files->names[TRAINING][SAMPLES_ROLE];
    for (int i = 0; ok && takes_others && i < entries.count; i++)
        if (role_in(source, name_in(entries, i), f).part == ALL_SAMPLES)
            ok = add_to_cast(files, name_in(entries, i), role_in(source, name_in(entries, i), f),
                             source);
    listing_free(entries);
    return ok;
}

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

static bool read_files(dataset *data, format f, dataset_parts wanted, read_request how) {
    static usual_names table_names = {{"train.csv"}, {"val.csv"}, {"test.csv"}};
    static usual_names idx_names = {{"train-images-idx3-ubyte", "train-labels-idx1-ubyte"},
                                    {"val-images-idx3-ubyte", "val-labels-idx1-ubyte"},
                                    {"t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte"}};
    cast files = {0};
    if (!cast_files(&files, data->source.text, f))
        return false;
    if (f == TABLE)
        return read_cast(data, &files, wanted, table_names, read_rows, &how);
    if (f != NPZ)
        return read_cast(data, &files, wanted, f == IDX ? idx_names : array_names, read_array,
                         NULL);
    data->source = member_of(data, files.names[TRAINING][SAMPLES_ROLE]);
    return read_npz(data, data->source.text, wanted);
}

static bool read_format(dataset *data, format f, dataset_parts wanted, const read_request *how) {
    path pickle;
    if (how->target && f != TABLE)
        return fail("--target names a column, and %s holds no table", data->source.text);
    if (f == PICKLES && find_pickle(data->source.text, &pickle))
        return fail("%s belongs to the Python edition of CIFAR, which holds pickles; fetch the "
                    "binary edition (cifar-10-binary.tar.gz or cifar-100-binary.tar.gz)",
                    pickle.text);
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
    const format f = locate(where, &data->source);
    if (f == NONE)
        return false;
    data->format = formats[f].name, data->is_standard = f <= IDX;
    if (!formats[f].names_file ||
        !find_file(data->source.text, formats[f].names_file, &data->names_file))
        data->names_file.text[0] = '\0';
    if (!read_format(data, f, wanted, how))
        return false;
    if (data->names.list.count > 0) /* labels that are names need no file of them */
        data->names_file.text[0] = '\0';
    return check_same_size(data, VALIDATION) && check_same_size(data, TEST) &&
           note_spellings(&data->respelled, &data->notes);
}
