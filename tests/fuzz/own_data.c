/* Tables and .npz: what is read has finite features and a class for each sample, and a table's
 * columns read it alike after a trip through a model's file. */
#include <math.h>
#include <zlib.h>

#include "tests/fuzz/fuzz.h"
#include "tools/command/data/arrays.h"
#include "tools/command/data/labels.h"
#include "tools/command/data/rows.h"

static void check_samples(const images *part) {
    const int64_t size = (int64_t)part->count * features_of(part->sample);
    REQUIRE(size > 0 && part->pixels.size == size * width_of(part->type));
    for (int64_t i = 0; i < size; i++)
        REQUIRE(isfinite(element_at(part->type, part->pixels.data, i)));
}

static void check_labels(dataset *data) {
    const images *part = &data->parts[TRAINING];
    class_names classes = {0};
    REQUIRE(part->labels.size == part->count * sizeof(int64_t));
    REQUIRE(!explained(name_classes(&classes, data)) || largest_label(part) < classes.count);
    class_names_free(&classes);
}

/* ---- Tables ------------------------------------------------------------------------------ */

static void read_again(const char *file, const columns *chosen) {
    char *text = join_columns(chosen);
    columns saved = {0};
    images batch = {0};
    bytes notes = {0};
    REQUIRE(explained(read_columns(&saved, text, "model")) && saved.features == chosen->features);
    if (explained(read_table_batch(&batch, file, &saved, &notes)))
        check_samples(&batch);
    images_free(&batch);
    columns_free(&saved);
    free(text), free(notes.data);
}

static bool run_table(const uint8_t *bytes, size_t size) {
    const char *file = file_of(bytes, size);
    dataset data = {0};
    columns chosen = {0};
    images *part = &data.parts[TRAINING];
    const bool ok =
        explained(read_table_part(&data, part, file, &(read_request){.columns = &chosen}));
    if (ok) {
        fill_gaps(&chosen, whole_of(part), &data);
        check_samples(part);
        check_labels(&data);
        read_again(file, &chosen);
    }
    columns_free(&chosen);
    dataset_free(&data);
    return ok;
}

static void make_table_seeds(seed_taker *take) {
    static const char *const tables[] = {
        "id,size,colour,kind\n1,2.5,red,a\n2,,red,b\n3,\"1,000.5\",blue,a\n4,-7e2,Red,b\n",
        "\xef\xbb\xbfTitle;;\r\n\r\nx;y;z\r\n1,5;12 %;2019\r\n(2,25);7 %;2021\r\n$3;NA;2019\r\n",
        "0.5\t\"a \"\"b\"\"\n c\"\t1.5\n0.25\td\t2.5\n4\td\t-1\n",
    };
    for (size_t i = 0; i < COUNT(tables); i++)
        take(tables[i], strlen(tables[i]));
}

/* ---- Archives ---------------------------------------------------------------------------- */

/* The input is an archive, and also one array of it, which no checksum then guards. */
static bool run_npz(const uint8_t *contents, size_t size) {
    const bytes one = {(uint8_t *)contents, size, size};
    array x = {0}, y = {0};
    const bool is_array =
        explained(decode_npy(&x, &one, "x")) && explained(decode_npy(&y, &one, "y"));
    if (is_array)
        take_as_samples_and_labels(&x, &y);
    free(x.elements.data), free(y.elements.data);

    dataset data = {.format = "arrays"};
    const bool is_archive = explained(read_npz(&data, file_of(contents, size), ALL_PARTS));
    if (is_archive) {
        check_samples(&data.parts[TRAINING]);
        check_labels(&data);
    }
    dataset_free(&data);
    return is_array || is_archive;
}

static void put_fields(bytes *out, const uint32_t *values, const char *widths) {
    for (; *widths; widths++, values++)
        for (int i = 0; i < *widths - '0'; i++)
            append(out, &(uint8_t){(uint8_t)(*values >> 8 * i)}, 1);
}

static bytes two_of(const char *type, const char *elements, size_t size) {
    bytes file = {0};
    append(&file, "\x93NUMPY\1\0\x40\0", 10);
    append_text(&file, "{'descr': '%s', 'fortran_order': False, 'shape': (2,), }      \n", type);
    append(&file, elements, size);
    return file;
}

/* Stores the member without compression. */
static void add_member(bytes *archive, bytes *directory, const char *name, bytes member) {
    const uint32_t sum = crc32(0, member.data, member.size), size = member.size,
                   length = strlen(name);
    put_fields(
        directory,
        (uint32_t[]){0x02014b50, 20, 20, 0, 0, 0, sum, size, size, length, 0, 0, 0, archive->size},
        "42222444424444");
    append(directory, name, length);
    put_fields(archive, (uint32_t[]){0x04034b50, 20, 0, 0, 0, sum, size, size, length, 0},
               "4222444422");
    append(archive, name, length);
    append(archive, member.data, size);
}

static void make_npz_seeds(seed_taker *take) {
    const bytes x = two_of("|u1", "\3\5", 2), y = two_of("<U1", "a\0\0\0\xe9\0\0\0", 8);
    bytes archive = {0}, directory = {0};
    add_member(&archive, &directory, "X.npy", x);
    add_member(&archive, &directory, "y.npy", y);
    const uint32_t start = archive.size;
    append(&archive, directory.data, directory.size);
    put_fields(&archive, (uint32_t[]){0x06054b50, 0, 2, 2, directory.size, start, 0}, "4422442");
    take(archive.data, archive.size);
    take(y.data, y.size);
    free(x.data), free(y.data), free(archive.data), free(directory.data);
}

const fuzz_target table_target = {"table", run_table, make_table_seeds};
const fuzz_target npz_target = {"npz", run_npz, make_npz_seeds};
