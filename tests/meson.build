test_support = declare_dependency(
  link_with: static_library('test_support', 'support/support.c', 'support/edges.c',
    'support/fast_paths.c', 'support/fence.c',
    include_directories: root_include,
    dependencies: [wengert_dep, cmocka, dependency('threads')]),
  include_directories: root_include,
  dependencies: [wengert_dep, cmocka])

# The table of cases for every op, and the random graphs drawn from it.
op_cases = declare_dependency(
  link_with: static_library('op_cases', 'support/op_cases.c', 'support/op_references.c',
    'support/op_references_images.c', 'support/op_references_matrices.c',
    'support/op_references_shapes.c', 'support/op_table.c', 'support/random_graph.c',
    'support/random_loop.c',
    dependencies: [test_support, accuracy_dep]),
  dependencies: [test_support, accuracy_dep])

# These ask the system for what only POSIX has, such as a fork, a limit or a locale.
# `accuracy` needs a long double math library that is right, and MinGW's is not.
posix_tests = ['accuracy', 'drawings', 'limits', 'memory', 'options', 'threads', 'file_posix', 'locale']

subdir('core')
subdir('ops')
subdir('models')
if not is_posix
  subdir_done()
endif
subdir('tools')
subdir('examples')
subdir('cortex_m4')
subdir('fuzz')
