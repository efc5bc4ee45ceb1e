python = find_program('python3')

# With none of the optional libraries.
bare_command = executable('wengert_bare', command_main, command_sources, bare_picture_sources,
  dependencies: models_dep)

make_traces = executable('make_traces', 'make_traces.c', dependencies: models_dep)

# These call the subcommands, and have the linker send some of their calls through the test.
foreach name, wrapped : {
  'save_rate': ['clock_gettime', 'stop_signal', 'wgt_file_save'],
  'command_tapes': ['wgt_tape_new', 'wgt_compile', 'wgt_commit', 'wgt_backward'],
}
  test(name,
    executable('test_' + name, 'test_@0@.c'.format(name),
      link_args: '-Wl,--wrap=' + ',--wrap='.join(wrapped),
      dependencies: [models_test_support, command_dep]),
    suite: 'tools')
endforeach

command_env = {
  'WENGERT': wengert_command.full_path(),
  'WENGERT_HAS_PICTURES': has_pictures ? 'yes' : '',
  'WENGERT_HAS_CSV': libcsv.found() ? 'yes' : '',
  'WENGERT_HAS_NPZ': libzip.found() ? 'yes' : '',
  'WENGERT_HAS_MPI': mpi.found() ? 'yes' : '',
  'WENGERT_HAS_THREADS': has_threads ? 'yes' : '',
  'WENGERT_OPTIMIZATION': get_option('optimization'),
  'WENGERT_BARE': bare_command.full_path(),
  'WENGERT_BUILD_DIR': meson.project_build_root(),
  'WENGERT_VERSION': meson.project_version(),
}

python_tests = ['bench', 'benchmark', 'command_line', 'gate', 'grad', 'datasets', 'train', 'scripts']
python_tests += ['grad_arrays', 'view', 'viewer', 'check', 'benchmark_programs']
python_tests += ['outputs', 'best_epoch', 'defaults', 'inputs', 'eval_data']
python_tests += ['arrays', 'recipes', 'saving', 'predict', 'report', 'export', 'ranks']
python_tests += ['pictures', 'includes', 'old_files', 'writing', 'pytorch']
python_tests += ['switches', 'search', 'diagnosis', 'layer_charts', 'many_classes', 'gpt2']
python_tests += ['precision', 'whitening', 'tables', 'own_data', 'regression']
# These link programs of their own to the installed library, with no sanitizer's runtime.
if get_option('b_sanitize') == 'none'
  python_tests += ['install', 'docs', 'cpp']
endif
# The other tests train on CIFAR or IDX files, which only zlib reads.
if not zlib.found()
  python_tests = ['bench', 'benchmark', 'command_line', 'gate', 'grad', 'includes']
endif
# These compile the library a second time, so they run only when their suite is named.
rebuilding_tests = ['subproject', 'adding_ops']

foreach name : python_tests + rebuilding_tests
  test(name, python,
    suite: name in rebuilding_tests ? 'subproject' : 'tools',
    args: ['-B', '-m', 'unittest', '--verbose', 'test_' + name],
    workdir: meson.current_source_dir(),
    env: command_env,
    depends: [wengert_command, bare_command, make_traces, libwengert.get_shared_lib(), man_page,
      examples, real_nets, science, sparse],
    timeout: 300)
endforeach

# With WENGERT_VERIFY, each program that a test compiles is verified after every pass.
add_test_setup('usual', env: {'WENGERT_VERIFY': '1'},
  exclude_suites: 'subproject', is_default: true)
