/* safetensors: a header's length, a JSON object that lists the tensors, and their bytes. */
#ifndef MODELS_FILES_SAFETENSORS_H
#define MODELS_FILES_SAFETENSORS_H

#include "models/files/contents.h"
#include "models/files/sink.h"

#define WGI_METADATA_KEY "__metadata__"
enum { WGI_LENGTH_SIZE = 8, WGI_LONGEST_HEADER = 100000000 };

/* The format has no magic word: this tells only that the header would fit in the file. */
bool wgi_may_be_safetensors(const uint8_t *bytes, size_t size);
bool wgi_check_header_length(const wgi_job *job, const uint8_t *bytes);

/* For a file that has passed both of the above. */
bool wgi_read_safetensors(const wgi_job *job, const uint8_t *bytes, size_t size,
                          wgi_contents *contents);
void wgi_write_safetensors(wgi_sink *sink, wgt_store *store, const wgi_metadata *metadata);

#endif
