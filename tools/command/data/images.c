#include "tools/command/data/images.h"

#include <stdlib.h>

int64_t largest_label(const images *part) {
    const int64_t *labels = (const int64_t *)part->labels.data;
    int64_t largest = 0;
    for (size_t i = 0; i < part->labels.size / sizeof *labels; i++)
        largest = labels[i] > largest ? labels[i] : largest;
    return largest;
}

void images_free(images *part) {
    free(part->pixels.data);
    free(part->labels.data);
}
