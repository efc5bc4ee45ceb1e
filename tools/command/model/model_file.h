/* A model as one safetensors file. docs/models.md describes it. */
#ifndef TOOLS_COMMAND_MODEL_MODEL_FILE_H
#define TOOLS_COMMAND_MODEL_MODEL_FILE_H

#include "tools/command/model/model.h"

/* Fills an open model, and checks that the tensors are just those of its net. */
bool model_load(model *m, const char *file_name);

/* Adds the model's metadata to what `file` has, and saves it with the tensors. */
bool model_save(const model *m, wgt_file *file, const char *file_name);

/* The --data that a loaded model was trained with, or NULL. */
#define DATA_KEY "data"
const char *model_data_folder(const model *m);

#endif
