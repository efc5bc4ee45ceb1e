library_sources += files(
  'chains.c',
  'export.c',
  'interface.c',
  'loops.c',
  'pieces.c',
  'places.c',
  'steps.c',
  'text.c',
)

library_sources += custom_target('embedded',
  input: 'embed.py',
  output: 'embedded.c',
  depfile: 'embedded.d',
  command: [find_program('python3', native: true), '@INPUT@', meson.project_source_root(),
    '@OUTPUT@', '@DEPFILE@'])
