loader = static_library('loader', 'loader.c', dependencies: test_support)

foreach name : ['agreement', 'programs', 'names', 'writing', 'memory', 'fused_steps', 'loops', 'native']
  test('export_' + name,
    executable('test_' + name, 'test_@0@.c'.format(name),
      link_with: [loader, replay],
      dependencies: [op_cases, models_dep, dependency('dl')]),
    env: {'CC': ' '.join(cc.cmd_array())},
    suite: 'core',
    timeout: 300)
endforeach
