/* Where an array of images has its channels. In memory they always come first. */
#ifndef TOOLS_COMMAND_DATA_LAYOUT_H
#define TOOLS_COMMAND_DATA_LAYOUT_H

#include "tools/command/data/images.h"
#include "tools/command/support/flags.h"

typedef enum layout { UNKNOWN_LAYOUT, CHANNELS_FIRST, CHANNELS_LAST } layout;

flag_reader read_layout; /* layout: "first" or "last" */
const char *layout_name(layout order);

/* The layout that a sample's three axes suggest, or UNKNOWN_LAYOUT. */
layout guess_layout(wgt_shape axes);

/* [channels, height, width] as [height, width, channels]. */
wgt_shape channels_last(wgt_shape image);

/* The shape [channels, height, width] of an image that has these axes in this layout. */
wgt_shape image_shape(wgt_shape axes, layout order);

/* Takes each sample as an image of this shape in this layout, and puts its channels first. */
bool arrange_images(images *part, wgt_shape image, layout order);

#endif
