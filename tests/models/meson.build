models_test_support = declare_dependency(
  link_with: static_library('file_support', 'file_support.c', dependencies: test_support),
  compile_args: '-DSAMPLES_FOLDER="@0@"'.format(meson.project_source_root() / '../shared/samples'),
  dependencies: [test_support, models_dep])

foreach name : [
  'check_parameters',
  'checkpoint_layers',
  'file',
  'file_memory',
  'file_on_disk',
  'file_posix',
  'file_samples',
  'file_shards',
  'gate',
  'layer_cache',
  'layer_errors',
  'layer_recurrent',
  'layer_state',
  'layers',
  'locale',
  'many_threads',
  'minimize',
  'mlp',
  'muon',
  'npy',
  'optimizer',
  'optimizer_state',
  'physics',
  'recurrent',
  'safetensors',
  'sized',
  'step_memory',
  'store_filled',
  'worked_gates',
  'worked_losses',
]
  if name in posix_tests and not is_posix
    continue
  endif
  test(name,
    executable('test_' + name, 'test_@0@.c'.format(name), dependencies: models_test_support),
    suite: 'models')
endforeach

nlopt = dependency('nlopt', method: 'pkg-config', required: false)
if nlopt.found() and not meson.is_cross_build()
  test('nlopt', executable('test_nlopt', 'test_nlopt.c', dependencies: [test_support, nlopt]),
    suite: 'models')
endif

test('shortage',
  executable('test_shortage', 'test_shortage.c', 'shortage_models.c', 'shortage_ops.c',
    link_args: '-Wl,--wrap=wgi_arena_take,--wrap=pthread_create',
    dependencies: op_cases),
  suite: 'models',
  timeout: 180)

if is_posix
  test('misuse',
    executable('test_misuse', 'test_misuse.c',
      c_args: '-DROOT="@0@"'.format(meson.project_source_root()),
      dependencies: op_cases),
    suite: 'models')
endif

executable('make_old_stores', 'make_old_stores.c', dependencies: models_test_support)
test('old_stores',
  executable('test_old_stores', 'test_old_stores.c',
    c_args: '-DOLD_FOLDER="@0@"'.format(meson.current_source_dir() / 'samples'),
    dependencies: models_test_support),
  suite: 'models')
