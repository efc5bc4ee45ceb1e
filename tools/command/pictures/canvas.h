/* Scales a picture to a sample, row by row as it is decoded, so it is never whole in memory. */
#ifndef TOOLS_COMMAND_PICTURES_CANVAS_H
#define TOOLS_COMMAND_PICTURES_CANVAS_H

#include "tools/command/data/images.h"

enum { RED, GREEN, BLUE, ALPHA, RGBA };

/* EXIF numbers the ways in which a picture may be stored from 1 to 8. */
enum { UPRIGHT = 1, FIRST_SIDEWAYS = 5, LAST_ORIENTATION = 8 };

/* A grid with one cell for each pixel of the sample, centred on the picture as it is stored, before
 * any rotation. The caller sets the first three fields and zeroes the others. */
typedef struct canvas {
    const char *file;
    wgt_shape sample;
    int orientation;

    int64_t height, width;  /* of the picture */
    int64_t rows, columns;  /* of the grid */
    double top, left, side; /* the grid's corner and a cell's side, in the picture's pixels */
    double *sums;           /* [rows, columns, RGBA] */
    uint16_t *row;          /* [width, RGBA], from 0 to 65,535, for the decoder to fill */
} canvas;

/* Allocates an empty grid for the current orientation. Refuses a picture that is too large. */
bool canvas_start(canvas *c, int64_t height, int64_t width);

/* Whether the grid still has the right rows and columns, if the orientation was set after
 * canvas_start. */
bool canvas_fits_orientation(const canvas *c);

/* Adds `row` as row y of the picture. Pixels that are all zeros add nothing, so an interlaced row
 * may come in parts. */
void canvas_add_row(canvas *c, int64_t y);

/* Whether the picture has transparent parts, and is all white once it is composited on white. */
bool canvas_is_blank(const canvas *c);

/* Writes the sample, upright and channels first, with values from 0 to `white`. */
void canvas_read(const canvas *c, double white, float *sample);

void canvas_free(canvas *c);

#endif
