/* Reads a listed tensor's elements into their final place, with no second copy of them. */
#ifndef MODELS_FILES_TENSOR_DATA_H
#define MODELS_FILES_TENSOR_DATA_H

#include "models/files/contents.h"

/* In these, `type` is that of the tensor's encoding or, for floats, the other float type. */

/* The bytes that the tensor takes as an array of `type`, up to WGI_TOO_MANY_BYTES. */
size_t wgi_loaded_size(const wgi_listed *tensor, wgt_type type);

/* Writes that array, row-major, to `out`. A number that the type cannot hold is an error. */
bool wgi_read_tensor(const wgi_listed *tensor, wgt_type type, void *out);

/* That array, if the file is in memory and holds it as it is; otherwise NULL. */
const void *wgi_borrow_tensor(const wgi_listed *tensor, wgt_type type);

#endif
