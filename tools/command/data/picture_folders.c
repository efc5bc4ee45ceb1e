#include "tools/command/data/picture_folders.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/utf8.h"
#include "tools/command/data/parts.h"
#include "tools/command/pictures/pictures.h"
#include "tools/command/support/errors.h"

enum {
    DEEPEST = 3,        /* levels of folders within a class's own */
    LONGEST_SIDE = 32,  /* of the samples of a new model */
    SIZED_PICTURES = 15 /* that are measured to choose that side */
};

/* ---- Finding the pictures ---------------------------------------------------------------- */

/* A file of annotations may start like a picture: with "<?xml" like SVG, or "BM" like BMP. */
static bool is_sample(const char *file) {
    return !has_suffix(file, ".xml") && !has_suffix(file, ".txt") && !has_suffix(file, ".csv") &&
           !has_suffix(file, ".pdf") && is_picture(file);
}

/* Adds the paths of the pictures in and below the folder, until `found` has `most`. A search for
 * one passes over folders that cannot be read. */
static bool find_pictures(class_names *found, const char *folder, int depth, int64_t most) {
    listing entries = list_folder(folder);
    bool ok = entries.count >= 0 || most == 1 || refuse_folder(folder);
    for (int i = 0; ok && i < entries.count && found->count < most; i++) {
        const path each = path_in(folder, name_in(entries, i));
        if (is_folder(each.text))
            ok = depth == 0 || find_pictures(found, each.text, depth - 1, most);
        else if (is_sample(each.text))
            ok = add_class_name(found, each.text, strlen(each.text));
    }
    listing_free(entries);
    return ok;
}

static bool has_picture(const char *folder) {
    class_names found = {0};
    const bool has_one =
        is_folder(folder) && find_pictures(&found, folder, DEEPEST, 1) && found.count;
    class_names_free(&found);
    return has_one;
}

/* Two folders with pictures are enough, or one that is named for a part. */
bool holds_picture_folders(const char *folder) {
    listing entries = list_folder(folder);
    int classes = 0;
    for (int i = 0; i < entries.count && classes < 2; i++)
        if (has_picture(path_in(folder, name_in(entries, i)).text))
            classes += role_of_folder(name_in(entries, i)).part == NO_ROLE ? 1 : 2;
    listing_free(entries);
    return classes >= 2;
}

static bool add_class(dataset *data, images *part, class_names *files, const char *folder) {
    const int64_t before = files->count;
    char name[NAME_MAX + 1];
    snprintf(name, sizeof name, "%s", base_name(folder));
    tidy_word(name);
    bool ok = find_pictures(files, folder, DEEPEST, INT64_MAX);
    if (ok && files->count > before && (!*name || !wgi_is_utf8(name)))
        return fail("%s: the name of a class must be UTF-8 text; rename the folder", folder);
    for (int64_t i = before; ok && i < files->count; i++)
        ok = add_named_label(data, part, name);
    return ok;
}

/* Lists the files of a part, and gives it their labels. */
static bool find_classes(dataset *data, images *part, class_names *files, const char *folder) {
    listing entries = list_folder(folder);
    bool ok = entries.count >= 0 || refuse_folder(folder);
    size_t loose = 0;
    for (int i = 0; ok && i < entries.count; i++) {
        const path each = path_in(folder, name_in(entries, i));
        if (is_folder(each.text))
            ok = add_class(data, part, files, each.text);
        else
            loose += is_sample(each.text);
    }
    listing_free(entries);
    return ok && (loose == 0 ||
                  append_text(
                      &data->notes,
                      "Pictures in %s that are left out, as they are in no class's folder: %zu.\n",
                      folder, loose));
}

/* ---- Reading them ------------------------------------------------------------------------ */

/* A square, of the median shorter side of a few pictures. */
static bool choose_sample(read_request *how, const class_names *files) {
    double sides[SIZED_PICTURES];
    for (int64_t i = 0; i < SIZED_PICTURES; i++)
        if (!read_shorter_side(files->names[i * files->count / SIZED_PICTURES], &sides[i]))
            return false;
    qsort(sides, SIZED_PICTURES, sizeof *sides, ascending);
    const int64_t median = (int64_t)sides[SIZED_PICTURES / 2];
    const int64_t side = median < LONGEST_SIDE ? median : LONGEST_SIDE;
    how->sample = WGT_SHAPE(3, side, side), how->white = UINT8_MAX;
    return true;
}

static bool add_picture(images *part, const char *file, const read_request *how) {
    const size_t count = (size_t)features_of(how->sample), size = count * width_of(part->type);
    images one;
    const bool ok = read_picture(&one, file, how->sample, how->white);
    for (size_t i = 0; ok && part->type == WGT_BYTE && i < count; i++)
        one.pixels.data[i] = (uint8_t)lround(element_at(WGT_FLOAT32, one.pixels.data, (int64_t)i));
    const bool is_added = ok && append(&part->pixels, one.pixels.data, size);
    part->count += is_added;
    images_free(&one);
    return is_added;
}

static bool read_part(dataset *data, images *part, int kind, const char *name, void *user) {
    (void)kind;
    read_request *how = user;
    const path folder = path_in(data->source.text, name);
    class_names files = {0};
    bool ok = find_classes(data, part, &files, folder.text);
    if (ok && files.count == 0 && data->parts[TRAINING].count == 0)
        ok = fail("%s has no pictures in subfolders; put each class's in one of its own",
                  folder.text);
    ok = ok && (how->sample.rank > 0 || files.count == 0 || choose_sample(how, &files));
    part->type = how->white == UINT8_MAX ? WGT_BYTE : WGT_FLOAT32;
    part->sample = how->sample, part->label_kind = NAMES;
    for (int64_t i = 0; ok && i < files.count; i++)
        ok = add_picture(part, files.names[i], how);
    class_names_free(&files);
    return ok;
}

static bool is_grey(const images *part) {
    const size_t area = (size_t)features_of(part->sample) / 3;
    for (size_t i = 0; i < part->count; i++)
        if (memcmp(part->pixels.data + 3 * i * area, part->pixels.data + (3 * i + 1) * area,
                   2 * area) != 0)
            return false;
    return true;
}

static void keep_one_channel(images *part) {
    const size_t area = (size_t)features_of(part->sample) / 3;
    for (size_t i = 0; i < part->count; i++)
        memmove(part->pixels.data + i * area, part->pixels.data + 3 * i * area, area);
    part->pixels.size /= 3, part->sample.size[CHANNELS] = 1;
}

/* If no subfolder is named for the training or the test part, they are all classes. */
static bool assign_folders(role_map *parts, const char *folder) {
    listing entries = list_folder(folder);
    bool ok = entries.count >= 0 || refuse_folder(folder);
    for (int i = 0; ok && i < entries.count; i++)
        if (is_folder(path_in(folder, name_in(entries, i)).text))
            ok = assign_role(parts, name_in(entries, i), role_of_folder(name_in(entries, i)),
                             folder);
    listing_free(entries);
    const char *part =
        parts->names[*parts->names[TRAINING][SAMPLES_ROLE] ? TRAINING : TEST][SAMPLES_ROLE];
    /* "train" may be a class beside "car", and "test" one beside "control". */
    if (!*part || !holds_picture_folders(path_in(folder, part).text))
        *parts = (role_map){{{"."}}, .is_undivided = true};
    return ok;
}

bool read_picture_folders(dataset *data, dataset_parts wanted, const read_request *how) {
    static usual_names usual = {{"train"}, {"val"}, {"test"}};
    read_request chosen = *how;
    role_map folders = {0};
    data->has_pictures = true;
    if (!assign_folders(&folders, data->source.text) ||
        !read_parts(data, &folders, wanted, usual, read_part, &chosen))
        return false;
    images *parts = data->parts;
    if (how->sample.rank == 0 && is_grey(&parts[TRAINING]) && is_grey(&parts[VALIDATION]) &&
        is_grey(&parts[TEST]))
        for (int part = 0; part < PARTS; part++)
            keep_one_channel(&parts[part]);
    return true;
}
