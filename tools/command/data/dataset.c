#include "tools/command/data/dataset.h"

#include <stdlib.h>

bool add_named_label(dataset *data, images *part, const char *name) {
    const int64_t index = add_word(&data->names, name);
    if (index < 0)
        return false;
    add_spelling(&data->respelled, name, data->names.list.names[index]);
    return append(&part->labels, &index, sizeof index);
}

void dataset_free(dataset *data) {
    for (int part = 0; part < PARTS; part++)
        images_free(&data->parts[part]);
    images_free(&data->drawn);
    words_free(&data->names);
    free(data->notes.data);
}
