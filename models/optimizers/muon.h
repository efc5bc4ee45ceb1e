/* What is particular to Muon (K. Jordan and others, 2024). */
#ifndef MODELS_OPTIMIZERS_MUON_H
#define MODELS_OPTIMIZERS_MUON_H

#include "wengert_models.h"

/* Fails the tape unless the weight has two axes or more. */
void wgi_check_muon_weight(wgt_var w);

/* For g = U S V^T, as a matrix [rows, columns], about U V^T sqrt(max(1, rows / columns)). */
wgt_var wgi_muon_direction(wgt_var g, int64_t newton_schulz_steps);

#endif
