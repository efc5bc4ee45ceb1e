#include "models/nets/convnet.h"

#include "models/numbered.h"

enum { BATCH, HEIGHT, WIDTH, CHANNELS };

/* Pooling comes first, so that batch norm and the activation run on a quarter of the pixels. */
static wgt_var block(const conv_net *net, const wgt_nn *nn, size_t i, wgt_var x) {
    const wgt_window same_size = {.size = sizeof same_size, .padding = {1, 1}};
    const wgt_nn_options options = {
        .size = sizeof options, .no_bias = net->batch_norm, .window = &same_size};
    x = wgt_nn_conv2d(nn, numbered("conv", i).text, x, net->channels[i - 1], 3, 3, &options);
    wgt_shape shape = wgt_shape_of(x);
    if ((net->pooling >> (i - 1) & 1) && shape.size[HEIGHT] >= 2 && shape.size[WIDTH] >= 2)
        x = wgt_max_pool2d(x, 2, 2, NULL);
    if (net->batch_norm)
        x = wgt_nn_batch_norm(nn, numbered("bn", i).text, x, NULL);
    return run_hook(net->hook, i, net->activation ? net->activation(x) : x);
}

wgt_var convnet_apply(const conv_net *net, const wgt_nn *nn, wgt_var x) {
    for (size_t i = 1; i <= net->blocks; i++)
        x = block(net, nn, i, x);
    wgt_shape shape = wgt_shape_of(x);
    x = wgt_max_pool2d(x, shape.size[HEIGHT], shape.size[WIDTH], NULL);
    x = wgt_reshape(x, WGT_SHAPE(shape.size[BATCH], shape.size[CHANNELS]));
    return wgt_nn_linear(nn, "fc", x, net->classes, NULL);
}
