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

subdir('core')
subdir('ops')
subdir('models')
subdir('tools')
subdir('examples')
subdir('cortex_m4')
subdir('fuzz')
