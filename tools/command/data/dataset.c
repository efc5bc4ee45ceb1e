#include "tools/command/data/dataset.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/command/support/errors.h"
#include "tools/command/support/text.h"

static bool refuse_pickle(images *part, const char *file) {
    (void)part;
    return fail("%s belongs to the Python edition of CIFAR, which holds pickles; fetch the binary "
                "edition (cifar-10-binary.tar.gz or cifar-100-binary.tar.gz)",
                file);
}

typedef struct data_file {
    const char *name;
    bool (*read)(images *part, const char *file);
    bool is_test;
} data_file;

/* In order of preference, for a folder that holds several data sets. */
static const struct format {
    const char *name;
    int64_t classes;   /* 0: up to the largest label in the training files */
    const char *names; /* the file, if it is there, with a class's name on each line */
    data_file files[7];
    bool is_own; /* made by the user, who may leave out the test part */
} formats[] = {
    {"CIFAR-10",
     10,
     "batches.meta.txt",
     {{"data_batch_1.bin", read_cifar10, false},
      {"data_batch_2.bin", read_cifar10, false},
      {"data_batch_3.bin", read_cifar10, false},
      {"data_batch_4.bin", read_cifar10, false},
      {"data_batch_5.bin", read_cifar10, false},
      {"test_batch.bin", read_cifar10, true}},
     false},
    {"CIFAR-100",
     100,
     "fine_label_names.txt",
     {{"train.bin", read_cifar100, false}, {"test.bin", read_cifar100, true}},
     false},
    {"IDX",
     0,
     "classes.txt",
     {{"train-images-idx3-ubyte", read_idx_pixels, false},
      {"train-labels-idx1-ubyte", read_idx_labels, false},
      {"t10k-images-idx3-ubyte", read_idx_pixels, true},
      {"t10k-labels-idx1-ubyte", read_idx_labels, true}},
     false},
    {"NumPy arrays",
     0,
     "classes.txt",
     {{"x_train.npy", read_npy_samples, false},
      {"y_train.npy", read_npy_labels, false},
      {"x_test.npy", read_npy_samples, true},
      {"y_test.npy", read_npy_labels, true}},
     true},
    {"CIFAR-10 for Python", 0, NULL, {{"data_batch_1", refuse_pickle, false}}, false},
    {"CIFAR-100 for Python", 0, NULL, {{"train", refuse_pickle, false}}, false},
    {0},
};

/* One file is enough, so that the error can name those that are missing. */
static bool holds(const char *folder, const struct format *format, dataset_parts parts) {
    path found;
    for (const data_file *file = format->files; file->name; file++)
        if ((parts == ALL_PARTS || file->is_test) && find_file(folder, file->name, &found))
            return true;
    return false;
}

static const struct format *format_in(const char *folder) {
    const struct format *format = formats;
    while (format->name && !holds(folder, format, ALL_PARTS))
        format++;
    return format;
}

static int is_visible(const struct dirent *entry) { return entry->d_name[0] != '.'; }

/* The format in `root`, or else the most preferred one under it. Sets `folder` to where it is. */
static const struct format *locate(const char *root, path *folder) {
    struct dirent **entries;
    int count = scandir(root, &entries, is_visible, alphasort);
    if (count < 0) {
        fail("cannot open the folder %s: %s; give --data a data set's folder, or let tools/run "
             "fetch CIFAR-10",
             root, strerror(errno));
        return NULL;
    }
    snprintf(folder->text, sizeof folder->text, "%s", root);
    const struct format *best = format_in(root);
    bool in_root = best->name && best->files[0].read != refuse_pickle;
    for (int i = 0; i < count; i++) {
        path child = path_in(root, entries[i]->d_name);
        const struct format *format = in_root ? best : format_in(child.text);
        if (format < best) {
            best = format;
            *folder = child;
        }
        free(entries[i]);
    }
    free(entries);
    if (best->name)
        return best;
    fail("no data set in %s or directly under it; give --data a folder of unpacked CIFAR-10 "
         "(data_batch_1.bin ...), CIFAR-100 (train.bin ...), IDX files "
         "(train-images-idx3-ubyte ...) or arrays (x_train.npy, y_train.npy), or let tools/run "
         "fetch CIFAR-10",
         root);
    return NULL;
}

static bool read_files(dataset *data, const struct format *format, dataset_parts parts) {
    const char *folder = data->folder.text;
    bool wants_test = parts == TEST_PART || !format->is_own || holds(folder, format, TEST_PART);
    for (const data_file *file = format->files; file->name; file++) {
        path found;
        if (file->is_test ? !wants_test : parts == TEST_PART && file->read != refuse_pickle)
            continue;
        if (!find_file(folder, file->name, &found))
            return fail("%s is missing from the %s in %s; %s", file->name, format->name, folder,
                        format->is_own ? "save it there with numpy.save"
                                       : "fetch the data set again");
        if (!file->read(file->is_test ? &data->test : &data->training, found.text))
            return false;
    }
    return true;
}

static bool name_classes(dataset *data, const struct format *format) {
    int64_t count = format->classes ? format->classes : largest_label(&data->training) + 1;
    path found;
    if (!find_file(data->folder.text, format->names, &found))
        return number_classes(&data->classes, count);
    bytes text = {0};
    bool ok = append_file(&text, found.text) && append(&text, "", 1) &&
              add_class_names(&data->classes, (const char *)text.data, found.text);
    free(text.data);
    return ok && (data->classes.count >= count ||
                  fail("%s has %" PRId64 " names for %" PRId64 " classes; give each a line",
                       found.text, data->classes.count, count));
}

static bool check_test_part(const dataset *data) {
    shape_text training = text_of_shape(data->training.sample);
    shape_text test = text_of_shape(data->test.sample);
    if (!same_shape(data->training.sample, data->test.sample))
        return fail("%s: training samples are %s, but test samples %s; take all the files from one "
                    "data set",
                    data->folder.text, training.text, test.text);
    if (largest_label(&data->test) >= data->classes.count)
        return fail("%s: test label %" PRId64 " is out of range, as the training labels run from 0 "
                    "to %" PRId64 "; take all the files from one data set",
                    data->folder.text, largest_label(&data->test), data->classes.count - 1);
    return true;
}

static path cache_folder(void) {
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    return cache && *cache ? path_in(cache, "wengert")
                           : path_in(home ? home : "", ".cache/wengert");
}

bool dataset_load(dataset *data, const char *folder, dataset_parts parts) {
    *data = (dataset){0};
    path cache = cache_folder();
    const struct format *format = locate(folder ? folder : cache.text, &data->folder);
    if (!format || !read_files(data, format, parts))
        return false;
    data->format = format->name;
    return parts == TEST_PART ||
           (name_classes(data, format) && (data->test.count == 0 || check_test_part(data)));
}

void dataset_free(dataset *data) {
    images_free(&data->training);
    images_free(&data->test);
    class_names_free(&data->classes);
}
