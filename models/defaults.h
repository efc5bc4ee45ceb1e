/* How an option's number is read, where 0 asks for the default. */
#ifndef MODELS_DEFAULTS_H
#define MODELS_DEFAULTS_H

#include "wengert_models.h"

static inline double or_default(double given, double otherwise) {
    if (given == 0)
        return otherwise;
    return given == WGT_ZERO ? 0 : given;
}

#endif
