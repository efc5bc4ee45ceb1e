/* Each record is its labels, then three planes of 32x32 bytes. */
#include "tools/command/data/cifar.h"

#include <string.h>

#include "tools/command/support/errors.h"

const cifar_edition cifar10 = {10,
                               1,
                               {{"data_batch_1.bin", TRAINING, 10000},
                                {"data_batch_2.bin", TRAINING, 10000},
                                {"data_batch_3.bin", TRAINING, 10000},
                                {"data_batch_4.bin", TRAINING, 10000},
                                {"data_batch_5.bin", TRAINING, 10000},
                                {"test_batch.bin", TEST, 10000}}};
const cifar_edition cifar100 = {
    100, 2, {{"train.bin", TRAINING, 50000}, {"test.bin", TEST, 10000}}};

enum { FEATURES = 3 * 32 * 32 };

/* Reads the file into the pixel buffer, and closes the gaps as it takes the labels out. */
bool read_cifar_file(images *part, const char *file, const cifar_edition *edition) {
    const size_t label_bytes = edition->label_bytes;
    const int classes = edition->classes;
    size_t start = part->pixels.size, record_size = label_bytes + FEATURES;
    if (!append_file(&part->pixels, file))
        return false;
    size_t size = part->pixels.size - start, count = size / record_size;
    if (count == 0 || size % record_size != 0)
        return fail("%s is truncated or damaged: its %zu bytes are not one or more records of "
                    "%zu; fetch it again",
                    file, size, record_size);

    uint8_t *records = part->pixels.data + start;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *pixels = records + i * record_size + label_bytes;
        int64_t label = pixels[-1];
        if (label >= classes)
            return fail("%s: label %d of image %zu is out of range (0 to %d); the file is "
                        "damaged, so fetch it again",
                        file, (int)label, i, classes - 1);
        if (!append(&part->labels, &label, sizeof label))
            return false;
        memmove(records + i * FEATURES, pixels, FEATURES);
    }
    part->pixels.size = start + count * FEATURES;
    part->type = WGT_BYTE;
    part->sample = WGT_SHAPE(3, 32, 32);
    part->count += count;
    return true;
}

static data_role role_in_edition(const char *name, const cifar_edition *edition) {
    for (size_t i = 0; edition->files[i].name; i++)
        if (is_pair(name, edition->files[i].name, "") ||
            is_pair(name, edition->files[i].name, ".gz"))
            return (data_role){edition->files[i].part, SAMPLES_ROLE};
    return (data_role){NO_ROLE, 0};
}

data_role role_of_cifar10(const char *name) { return role_in_edition(name, &cifar10); }
data_role role_of_cifar100(const char *name) { return role_in_edition(name, &cifar100); }

static bool has_training_file(const char *folder, const cifar_edition *edition) {
    path found;
    for (size_t i = 0; edition->files[i].name; i++)
        if (edition->files[i].part == TRAINING && find_file(folder, edition->files[i].name, &found))
            return true;
    return false;
}

/* A file has no header, so one that is truncated between two records looks complete. The other
 * files give it away: one that should have the same length is longer, or one has exactly its
 * published length. */
static bool check_lengths(const char *folder, const cifar_edition *e, const size_t *counts) {
    for (size_t i = 0; e->files[i].name; i++)
        for (size_t j = 0; counts[i] > 0 && e->files[j].name; j++) {
            const size_t own = e->files[i].records, other = e->files[j].records;
            const size_t due = other == own ? counts[j] : counts[j] == other ? own : 0;
            if (counts[i] < due)
                return fail("%s is truncated: it has %zu images, and beside %s it should have %zu; "
                            "fetch it again",
                            path_in(folder, e->files[i].name).text, counts[i], e->files[j].name,
                            due);
        }
    return true;
}

/* The training files are read whenever they are there, for check_lengths. */
bool read_cifar(dataset *data, const cifar_edition *edition, dataset_parts wanted) {
    const char *folder = data->source.text;
    const bool wants_training = wanted == ALL_PARTS || has_training_file(folder, edition);
    size_t counts[MOST_CIFAR_FILES] = {0};
    data->fixed_classes = edition->classes;
    for (size_t i = 0; edition->files[i].name; i++) {
        images *part = &data->parts[edition->files[i].part];
        const size_t before = part->count;
        path found;
        if (edition->files[i].part == TRAINING && !wants_training)
            continue;
        if (!find_file(folder, edition->files[i].name, &found))
            return fail("%s is missing from the %s in %s; fetch the data set again",
                        edition->files[i].name, data->format, folder);
        if (!read_cifar_file(part, found.text, edition))
            return false;
        counts[i] = part->count - before;
    }
    if (wanted == TEST_PART) {
        images_free(&data->parts[TRAINING]);
        data->parts[TRAINING] = (images){0};
    }
    return check_lengths(folder, edition, counts);
}
