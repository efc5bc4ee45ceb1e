#include "tools/command/data/roles.h"

#include <ctype.h>

#include "tools/command/support/errors.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

static const data_role no_role = {NO_ROLE, 0};

static const struct {
    const char *word;
    int meaning;
} part_words[] = {{"train", TRAINING},   {"training", TRAINING},     {"val", VALIDATION},
                  {"valid", VALIDATION}, {"validation", VALIDATION}, {"dev", VALIDATION},
                  {"test", TEST},        {"testing", TEST},          {"t10k", TEST},
                  {"", ALL_SAMPLES}},
  kind_words[] = {{"x", SAMPLES_ROLE},        {"images", SAMPLES_ROLE}, {"data", SAMPLES_ROLE},
                  {"features", SAMPLES_ROLE}, {"inputs", SAMPLES_ROLE}, {"arr0", SAMPLES_ROLE},
                  {"y", LABELS_ROLE},         {"labels", LABELS_ROLE},  {"label", LABELS_ROLE},
                  {"targets", LABELS_ROLE},   {"target", LABELS_ROLE},  {"arr1", LABELS_ROLE}};

/* A name in lower case, without its separators. */
typedef struct bare_name {
    char text[NAME_MAX + 1];
} bare_name;

static bare_name bare(const char *name, size_t length) {
    bare_name result = {""};
    for (size_t i = 0, at = 0; i < length && at < NAME_MAX; i++)
        if (!strchr("_-. ", name[i]))
            result.text[at++] = (char)tolower((unsigned char)name[i]);
    return result;
}

static bare_name stem_of(const char *name) { return bare(name, strcspn(name, ".")); }

bool is_pair(const char *text, const char *first, const char *second) {
    return strncmp(text, first, strlen(first)) == 0 && strcmp(text + strlen(first), second) == 0;
}

/* A word for a part and one for a kind, in either order. */
static data_role role_of_words(const char *text) {
    for (size_t i = 0; i < COUNT(part_words); i++)
        for (size_t k = 0; k < COUNT(kind_words); k++)
            if (is_pair(text, part_words[i].word, kind_words[k].word) ||
                is_pair(text, kind_words[k].word, part_words[i].word))
                return (data_role){part_words[i].meaning, kind_words[k].meaning};
    return no_role;
}

static int part_named(const char *text) {
    for (size_t i = 0; *text && i < COUNT(part_words); i++)
        if (strcmp(text, part_words[i].word) == 0)
            return part_words[i].meaning;
    return NO_ROLE;
}

data_role role_of_array(const char *name) {
    return has_suffix(name, ".npy") ? role_of_words(bare(name, strlen(name) - 4).text) : no_role;
}

/* The words stand before "idx", and may follow the name of the set, as in EMNIST. */
data_role role_of_idx(const char *name) {
    bare_name words = bare(name, strlen(name));
    char *end = strstr(words.text, "idx");
    if (!end || !(strstr(end, "byte") || strstr(end, "int") || strstr(end, "float")))
        return no_role;
    *end = '\0';
    for (const char *start = words.text; *start; start++)
        if (role_of_words(start).part < ALL_SAMPLES)
            return role_of_words(start);
    return no_role;
}

data_role role_of_table(const char *name) {
    if (!has_suffix(name, ".csv") && !has_suffix(name, ".tsv") && !has_suffix(name, ".csv.gz") &&
        !has_suffix(name, ".tsv.gz"))
        return no_role;
    const int part = part_named(stem_of(name).text);
    return (data_role){part == NO_ROLE ? ALL_SAMPLES : part, SAMPLES_ROLE};
}

data_role role_of_npz(const char *name) {
    return has_suffix(name, ".npz") ? (data_role){ALL_SAMPLES, SAMPLES_ROLE} : no_role;
}

data_role role_of_folder(const char *name) {
    return (data_role){part_named(bare(name, strlen(name)).text), SAMPLES_ROLE};
}

const char *name_of_part(int part) {
    return part == TRAINING ? "training" : part == VALIDATION ? "validation" : "test";
}

bool assign_role(role_map *map, const char *name, data_role its, const char *origin) {
    if (its.part == NO_ROLE || strlen(name) > NAME_MAX)
        return true;
    const int part = its.part == ALL_SAMPLES ? TRAINING : its.part;
    char *holder = map->names[part][its.kind];
    if (*holder && is_pair(name, holder, ".gz")) /* the same file, before it was unpacked */
        return true;
    if (*holder)
        return fail("%s: both '%s' and '%s' could be the %s %s; remove or rename one", origin,
                    holder, name, name_of_part(part),
                    its.kind == LABELS_ROLE ? "labels" : "samples");
    memcpy(holder, name, strlen(name) + 1);
    map->is_undivided |= its.part == ALL_SAMPLES;
    return true;
}
