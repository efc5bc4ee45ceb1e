/* The keys of a model file for its version and the model's input. docs/models.md has the values. */
#ifndef TOOLS_COMMAND_MODEL_METADATA_H
#define TOOLS_COMMAND_MODEL_METADATA_H

#define VERSION_KEY "wengert"
#define RELEASE_KEY "release"
#define CLASSES_KEY "classes"
#define LAYOUT_KEY "channels"
#define TYPE_KEY "input-type"
#define WHITE_KEY "white"
#define RANGE_KEY "range"
#define LABELS_KEY "labels"
#define COLUMNS_KEY "columns"

#endif
