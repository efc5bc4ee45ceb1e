#include "tools/command/data/formats.h"

#include "tools/command/data/cifar.h"
#include "tools/command/data/picture_folders.h"
#include "tools/command/support/errors.h"

enum { ANY_PART = -1 };

static const struct {
    const char *name;
    const char *names_file; /* if it is there, it has a class's name on each line */
    role_reader *role_of;
} formats[NO_FORMAT] = {
    [CIFAR_10] = {"CIFAR-10", "batches.meta.txt", role_of_cifar10},
    [CIFAR_100] = {"CIFAR-100", "fine_label_names.txt", role_of_cifar100},
    [IDX] = {"IDX", "classes.txt", role_of_idx},
    [NPY] = {"NumPy arrays", "classes.txt", role_of_array},
    [PICTURES] = {"pictures", NULL, NULL},
    [NPZ] = {"NumPy arrays", NULL, role_of_npz},
    [TABLE] = {"CSV", NULL, role_of_table},
};

/* ---- Files ------------------------------------------------------------------------------- */

static data_role role_in(const char *folder, const char *name, data_format f) {
    const data_role its = formats[f].role_of(name);
    return its.part == NO_ROLE || is_file(path_in(folder, name).text) ? its
                                                                      : (data_role){NO_ROLE, 0};
}

/* Whether the folder has a file of this part, or with ANY_PART of any. Labels that tell no part,
 * such as "y.npy", do not count. */
static bool holds_part(const char *folder, data_format f, int part) {
    listing entries = list_folder(folder);
    bool has_one = false;
    for (int i = 0; i < entries.count && !has_one; i++) {
        const data_role its = role_in(folder, name_in(entries, i), f);
        const bool counts =
            its.part < ALL_SAMPLES || (its.part == ALL_SAMPLES && its.kind == SAMPLES_ROLE);
        has_one = counts && (part == ANY_PART || its.part == part);
    }
    listing_free(entries);
    return has_one;
}

bool assign_files(role_map *files, const char *source, data_format f) {
    if (is_file(source)) {
        *files = (role_map){{{"."}}, .is_undivided = true};
        return true;
    }
    /* Beside train.csv, the other tables are not the data. */
    const bool skips_others = f == TABLE && holds_part(source, f, TRAINING);
    listing entries = list_folder(source);
    bool ok = entries.count >= 0 || refuse_folder(source);
    for (int i = 0; ok && i < entries.count; i++) {
        const data_role its = role_in(source, name_in(entries, i), f);
        if (!skips_others || its.part != ALL_SAMPLES)
            ok = assign_role(files, name_in(entries, i), its, source);
    }
    listing_free(entries);
    return ok;
}

/* ---- Folders ----------------------------------------------------------------------------- */

static bool find_pickle(const char *folder, path *found) {
    return find_file(folder, "data_batch_1", found) || find_file(folder, "train", found);
}

/* Any one of the format's files is enough, so that a later error can name those that are
 * missing. */
static bool holds(const char *folder, data_format f) {
    path pickle;
    if (formats[f].role_of)
        return holds_part(folder, f, ANY_PART);
    return f == PICKLES ? find_pickle(folder, &pickle) : holds_picture_folders(folder);
}

static data_format format_in(const char *folder, data_format first, data_format last) {
    while (first <= last && !holds(folder, first))
        first++;
    return first <= last ? first : NO_FORMAT;
}

/* Looks in the subfolders for a format that is preferred to `best`, and sets `folder` to its. */
static bool search_subfolders(const char *root, data_format *best, path *folder) {
    listing entries = list_folder(root);
    if (entries.count < 0)
        return refuse_folder(root);
    path rival = {""}; /* another folder that is as good */
    for (int i = 0; i < entries.count; i++) {
        const path child = path_in(root, name_in(entries, i));
        const data_format found =
            is_folder(child.text) ? format_in(child.text, CIFAR_10, PICKLES) : NO_FORMAT;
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

static data_format format_of_folder(const char *root, path *folder) {
    data_format best = format_in(root, CIFAR_10, PICKLES);
    if (best >= PICKLES && !search_subfolders(root, &best, folder))
        return NO_FORMAT;
    best = best == NO_FORMAT ? format_in(root, PICTURES, TABLE) : best;
    if (best == NO_FORMAT)
        fail("no data set in %s or directly under it; give --data a CSV file, a .npz file, or a "
             "folder of arrays (X.npy, y.npy), of pictures in a subfolder for each class, of IDX "
             "files (train-images-idx3-ubyte ...), of CIFAR-10 (data_batch_1.bin ...) or of "
             "CIFAR-100 (train.bin ...), or let tools/run fetch CIFAR-10",
             root);
    path pickle;
    if (best == PICKLES && find_pickle(folder->text, &pickle))
        fail("%s belongs to the Python edition of CIFAR, which holds pickles; fetch the "
             "binary edition (cifar-10-binary.tar.gz or cifar-100-binary.tar.gz)",
             pickle.text);
    return best == PICKLES ? NO_FORMAT : best;
}

/* ---- A file that is named ---------------------------------------------------------------- */

/* One file of several stands for its folder, but only if it is what would be trained on or scored.
 */
static bool check_stands_for_folder(const char *file, data_format f, dataset_parts wanted) {
    const int part = formats[f].role_of(base_name(file)).part;
    const bool is_scored =
        part == TEST || (part == ALL_SAMPLES && !holds_part(folder_of(file).text, f, TEST));
    if (wanted == TEST_PART ? is_scored : part == TRAINING || part == ALL_SAMPLES)
        return true;
    return fail(
        "%s is not the %s part of its data set; give --data the folder to use that part, or "
        "copy these samples to a folder of their own, as X.npy and y.npy",
        file, name_of_part(wanted == TEST_PART ? TEST : TRAINING));
}

static data_format format_of_file(const char *file, dataset_parts wanted, path *source) {
    for (data_format f = CIFAR_10; f <= NPY; f++)
        if (formats[f].role_of(base_name(file)).part != NO_ROLE) {
            *source = folder_of(file);
            return check_stands_for_folder(file, f, wanted) ? f : NO_FORMAT;
        }
    if (!has_suffix(file, ".npy") && !has_suffix(file, ".bin"))
        return has_suffix(file, ".npz") ? NPZ : TABLE;
    fail("the name of %s does not tell what it holds; name arrays X.npy and y.npy, keep the "
         "names of CIFAR's files, and give --data their folder",
         file);
    return NO_FORMAT;
}

data_format find_dataset(dataset *data, const char *where, dataset_parts wanted) {
    snprintf(data->source.text, sizeof data->source.text, "%s", where);
    const data_format f = is_file(where) ? format_of_file(where, wanted, &data->source)
                                         : format_of_folder(where, &data->source);
    if (f == NO_FORMAT)
        return f;
    data->format = formats[f].name, data->is_standard = f <= IDX;
    if (!formats[f].names_file ||
        !find_file(data->source.text, formats[f].names_file, &data->names_file))
        data->names_file.text[0] = '\0';
    return f;
}
