zlib = dependency('zlib', required: get_option('zlib'))
libzip = dependency('libzip', method: 'pkg-config', required: get_option('npz'))
# It has no file for pkg-config.
libcsv = meson.get_compiler('c').find_library('csv', has_headers: 'csv.h', required: get_option('csv'))
subdir('assets')
subdir('pictures')
# The first is Debian's name for the MPI that its mpirun belongs to.
mpi = dependency('mpi-c', 'ompi-c', 'mpich', include_type: 'system', required: get_option('mpi'))

command_sources = files(
  'bench.c',
  'check.c',
  'eval.c',
  'export.c',
  'gate.c',
  'grad.c',
  'predict.c',
  'train.c',
  'view.c',
  'data/arrays.c',
  'data/cells.c',
  'data/census.c',
  'data/cifar.c',
  'data/classes.c',
  'data/column_choice.c',
  'data/columns.c',
  'data/dataset.c',
  'data/formats.c',
  'data/header.c',
  'data/idx.c',
  'data/images.c',
  'data/labels.c',
  'data/layout.c',
  'data/loading.c',
  'data/npy.c',
  'data/npz.c',
  'data/numerals.c',
  'data/parts.c',
  'data/picture_folders.c',
  'data/roles.c',
  'data/rows.c',
  'data/spellings.c',
  'data/splits.c',
  'data/statistics.c',
  'data/table.c',
  'data/targets.c',
  'data/words.c',
  'formulas/arrays.c',
  'formulas/caret.c',
  'formulas/formula.c',
  'formulas/functions.c',
  'formulas/names.c',
  'formulas/parser.c',
  'formulas/results.c',
  'model/defaults.c',
  'model/graph.c',
  'model/initialization.c',
  'model/inputs.c',
  'model/migration.c',
  'model/model.c',
  'model/model_file.c',
  'model/preprocessing.c',
  'model/provenance.c',
  'model/recipe.c',
  'model/scores.c',
  'model/whitening.c',
  'report/bitmap.c',
  'report/confusion.c',
  'report/curves.c',
  'report/findings.c',
  'report/galleries.c',
  'report/graph.c',
  'report/histograms.c',
  'report/layers.c',
  'report/report.c',
  'report/scatter.c',
  'report/summary.c',
  'report/timeline.c',
  'support/bytes.c',
  'support/errors.c',
  'support/exporting.c',
  'support/files.c',
  'support/flags.c',
  'support/outputs.c',
  'support/progress.c',
  'support/ranks.c',
  'support/signals.c',
  'support/text.c',
  'support/writing.c',
  'training/augmentation.c',
  'training/batches.c',
  'training/best.c',
  'training/causes.c',
  'training/data_setup.c',
  'training/diagnosis.c',
  'training/journal.c',
  'training/measure.c',
  'training/monitor.c',
  'training/objective.c',
  'training/probe.c',
  'training/replicas.c',
  'training/saving.c',
  'training/search.c',
  'training/step.c',
  'training/trainer.c',
  'viewer/boxes.c',
  'viewer/drawings.c',
  'viewer/layout.c',
  'viewer/page.c',
  'viewer/trace.c',
  'workloads/conv.c',
  'workloads/lorenz.c',
  'workloads/net.c',
)
command_sources += asset_sources

command_args = strict_args + (zlib.found() ? ['-DHAVE_ZLIB'] : []) + picture_args
reader_args = (libzip.found() ? ['-DHAVE_ZIP'] : []) + (libcsv.found() ? ['-DHAVE_CSV'] : [])
command_args += reader_args
if system == 'darwin'
  command_args += ['-include', meson.current_source_dir() / 'support/macos.h']
endif
command_args += mpi.found() ? ['-DHAVE_MPI'] : []

# All but main, which the fuzzers replace.
command_dep = declare_dependency(
  link_with: static_library('command', command_sources, picture_sources,
    c_args: command_args,
    dependencies: [models_dep, zlib, libzip, libcsv, picture_deps, mpi]),
  dependencies: [models_dep, zlib, libzip, libcsv, picture_deps, mpi])

command_main = files('main.c')
wengert_command = executable('wengert', command_main,
  c_args: command_args,
  dependencies: command_dep,
  install: true)
