library_sources += files(
  'attention.c',
  'dropout.c',
  'layer.c',
  'norms.c',
  'weighted.c',
)
