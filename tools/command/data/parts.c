#include "tools/command/data/parts.h"

#include "tools/command/support/errors.h"

usual_names array_names = {
    {"x_train.npy", "y_train.npy"}, {"x_val.npy", "y_val.npy"}, {"x_test.npy", "y_test.npy"}};

static bool has_part(const role_map *members, int part) {
    return *members->names[part][SAMPLES_ROLE] || *members->names[part][LABELS_ROLE];
}

static bool is_wanted(const dataset *data, const role_map *members, dataset_parts wanted,
                      int part) {
    if (wanted == TEST_PART)
        return part == (members->is_undivided && !has_part(members, TEST) ? TRAINING : TEST);
    const bool is_needed = part == TEST ? data->is_standard || !has_part(members, TRAINING)
                                        : part == TRAINING && wanted == ALL_PARTS;
    return is_needed || has_part(members, part);
}

bool read_parts(dataset *data, const role_map *members, dataset_parts wanted, usual_names usual,
                member_reader *read, void *user) {
    for (int part = 0; part < PARTS; part++)
        for (int kind = 0; kind < 2 && is_wanted(data, members, wanted, part); kind++) {
            const char *name = members->names[part][kind];
            if (!usual[part][kind])
                continue;
            if (!*name)
                return fail("%s is missing from the %s in %s; %s", usual[part][kind], data->format,
                            data->source.text,
                            data->is_standard ? "fetch the data set again" : "add it there");
            if (!read(data, &data->parts[wanted == TEST_PART ? TEST : part], kind, name, user))
                return false;
        }
    return true;
}
