zlib = dependency('zlib', required: get_option('zlib'))
stb = dependency('stb', required: get_option('stb'))
# The first is Debian's name for the MPI that its mpirun belongs to.
mpi = dependency('mpi-c', 'ompi-c', 'mpich', include_type: 'system', required: get_option('mpi'))

command_sources = files(
  'arrays.c',
  'batches.c',
  'bench.c',
  'bytes.c',
  'cifar.c',
  'classes.c',
  'dataset.c',
  'errors.c',
  'eval.c',
  'export.c',
  'exporting.c',
  'files.c',
  'flags.c',
  'formula.c',
  'gate.c',
  'grad.c',
  'graph.c',
  'idx.c',
  'images.c',
  'journal.c',
  'model.c',
  'model_file.c',
  'mover.c',
  'pictures.c',
  'predict.c',
  'preprocessing.c',
  'printer.c',
  'progress.c',
  'ranks.c',
  'recipe.c',
  'replicas.c',
  'report/bitmap.c',
  'report/confusion.c',
  'report/curves.c',
  'report/galleries.c',
  'report/report.c',
  'report/style.c',
  'scores.c',
  'splits.c',
  'step.c',
  'text.c',
  'train.c',
  'trainer.c',
  'workload_conv.c',
  'workload_lorenz.c',
  'workload_net.c',
)

command_args = strict_args + (zlib.found() ? ['-DHAVE_ZLIB'] : []) + (stb.found() ? ['-DHAVE_STB'] : [])
command_args += mpi.found() ? ['-DHAVE_MPI'] : []

# All but main, which the fuzzers replace.
command_dep = declare_dependency(
  link_with: static_library('command', command_sources,
    c_args: command_args,
    dependencies: [models_dep, zlib, stb, mpi]),
  dependencies: [models_dep, zlib, stb, mpi])

command_main = files('main.c')
wengert_command = executable('wengert', command_main,
  c_args: command_args,
  dependencies: command_dep,
  install: true)
