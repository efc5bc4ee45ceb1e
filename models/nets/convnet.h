/* A small convolutional classifier. Errors stick to the tape, as those of ops do. */
#ifndef MODELS_NETS_CONVNET_H
#define MODELS_NETS_CONVNET_H

#include <wengert_models.h>

#include "models/nets/hook.h"

/* Block i, from 1, is the 3x3 convolution "conv<i>", the batch norm "bn<i>" and the activation.
 * Those in `pooling` max-pool 2x2 before the norm, if the image is that large. Then each channel's
 * maximum goes to the linear layer "fc". */
typedef struct conv_net {
    size_t blocks;
    const int64_t *channels; /* of each block */
    int64_t classes;
    wgt_var (*activation)(wgt_var); /* NULL for none */
    bool batch_norm;                /* false: each convolution has a bias in its place */
    layer_hook hook;                /* after each block */
    uint64_t pooling;               /* bit i - 1 is set if block i pools */
} conv_net;

/* [batch, height, width, channels] -> [batch, classes]. */
wgt_var convnet_apply(const conv_net *net, const wgt_nn *nn, wgt_var x);

#endif
