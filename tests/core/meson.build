foreach name : [
  'bfloat16', 'deferred', 'deferred_programs', 'drawings', 'edges', 'failures', 'gemm', 'handles',
  'hard_arguments',
  'kernels', 'large_graphs',
  'limits', 'memory', 'options', 'pacing', 'scale', 'set', 'store', 'sweep', 'threads', 'twins',
]
  if name in posix_tests and not is_posix
    continue
  endif
  test('core_' + name,
    executable('test_' + name, 'test_@0@.c'.format(name), dependencies: [op_cases, models_dep]),
    suite: 'core',
    timeout: 180)
endforeach

if system == 'linux'
  test('core_cpus',
    executable('test_cpus', 'test_cpus.c',
      link_args: '-Wl,--wrap=sched_getaffinity,--wrap=open,--wrap=open64,--wrap=access',
      dependencies: test_support),
    suite: 'core')
endif

if is_posix and has_threads
  test('core_workers', executable('test_workers', 'test_workers.c', dependencies: test_support),
    suite: 'core')
endif

subdir('plan')
