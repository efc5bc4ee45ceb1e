/* Prepares the call that a step makes. */
#ifndef CORE_BACKENDS_CPU_PREPARE_CALL_H
#define CORE_BACKENDS_CPU_PREPARE_CALL_H

#include "core/backends/cpu/writer.h"

/* False if there is no memory. */
bool wgi_set_up_call(const wgi_preparation *job, const wgi_step *step, wgi_setup *setup);

/* Whether one step is a cross-entropy, and the other its slope. */
bool wgi_is_slope_of(const wgi_program *program, size_t slope, size_t loss);

/* A cross-entropy and its slope need the same exponentials. This lets the first compute both. */
void wgi_choose_slopes(const wgi_writer *writer);

/* Its work is a wgi_prepared_call. */
wgi_prepared_step wgi_write_call(wgi_writer *writer, size_t index);

#endif
