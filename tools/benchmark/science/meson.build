science = executable('science', 'arrays.c', 'loops.c', 'main.c', 'solvers.c',
  c_args: strict_args,
  include_directories: root_include,
  dependencies: wengert_dep)
sparse = executable('sparse', 'sparse.c',
  c_args: strict_args,
  include_directories: root_include,
  dependencies: wengert_dep)
