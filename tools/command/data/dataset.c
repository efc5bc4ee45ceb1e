#include "tools/command/data/dataset.h"

#include <stdlib.h>

void dataset_free(dataset *data) {
    for (int part = 0; part < PARTS; part++)
        images_free(&data->parts[part]);
    images_free(&data->drawn);
    words_free(&data->names);
    free(data->notes.data);
}
