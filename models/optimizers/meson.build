small_sources += files(
  'groups.c',
  'migration.c',
  'minimize.c',
  'muon.c',
  'optimizer.c',
  'options.c',
  'parameters.c',
  'schedule.c',
  'state.c',
)
