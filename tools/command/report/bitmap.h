/* Pictures that live inside a page. */
#ifndef TOOLS_COMMAND_REPORT_BITMAP_H
#define TOOLS_COMMAND_REPORT_BITMAP_H

#include "tools/command/data/images.h"

typedef struct bitmap {
    wgt_type type;
    wgt_shape sample; /* a row of features is drawn as a strip */
    const void *values;
    double black, white;
} bitmap;

/* An <img> with its own data, in color if there are 3 or 4 channels and else of the first. */
void put_bitmap(FILE *page, const bitmap *b, const char *description);

#endif
