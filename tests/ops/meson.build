adbench = '-DADBENCH_FOLDER="@0@"'.format(meson.project_source_root() / '../shared/samples/adbench')

foreach name : [
  'accuracy', 'attention', 'convolution_methods', 'fused_attention',
  'check_finite', 'checker', 'checkpoint', 'custom', 'derivatives', 'edges_axes',
  'edges_elementwise', 'edges_losses', 'edges_shapes', 'edges_zeros', 'errors', 'every_op',
  'every_op_failing', 'gaussian_mixture', 'images', 'kinks', 'net_ops', 'random', 'random_graphs',
  'random_loops', 'scan', 'short_paths', 'vmap',
  'arrays', 'implicit', 'linalg', 'nesting', 'sparse', 'special',
]
  if name in posix_tests and not is_posix
    continue
  endif
  test(name,
    executable('test_' + name, 'test_@0@.c'.format(name),
      c_args: name == 'gaussian_mixture' ? adbench : [],
      dependencies: op_cases),
    suite: 'ops',
    timeout: 180)
endforeach
