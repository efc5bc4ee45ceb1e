small_sources += files(
  'differences.c',
  'parameters.c',
)
