foreach name : [
  'dot', 'failures', 'gemm', 'handles', 'kernels', 'limits', 'memory', 'options', 'scale', 'store', 'sweep',
  'threads',
]
  test('core_' + name,
    executable('test_' + name, 'test_@0@.c'.format(name), dependencies: op_cases),
    suite: 'core',
    timeout: 180)
endforeach

subdir('plan')
