if system != 'wasi'
  subdir('accuracy') # which the tests use too
endif
if is_posix
  subdir('command')
  subdir('man')
  subdir('examples')
  subdir('benchmark/real_nets')
  subdir('benchmark/science')
endif
