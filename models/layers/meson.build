small_sources += files(
  'attention.c',
  'cache.c',
  'convolution.c',
  'dropout.c',
  'flatten.c',
  'layer.c',
  'norms.c',
  'recurrent.c',
  'weighted.c',
)
