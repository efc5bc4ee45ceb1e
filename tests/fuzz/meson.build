# Only zlib reads the data sets that two of the targets take.
if not zlib.found()
  subdir_done()
endif

fuzz_targets = static_library('fuzz_targets',
  'calls_control.c', 'calls_models.c', 'calls_seeds.c',
  'calls.c', 'data_sets.c', 'formulas.c', 'fuzz.c', 'own_data.c', 'saved_models.c', 'script.c',
  'tensor_files.c', 'traces.c',
  c_args: reader_args,
  dependencies: [op_cases, command_dep])

test('fuzz',
  executable('test_fuzz', 'test_fuzz.c',
    link_with: fuzz_targets,
    dependencies: [op_cases, command_dep]),
  suite: 'fuzz',
  timeout: 120)

# Only Clang links this. The script `run` builds it.
executable('fuzzer', 'libfuzzer.c',
  link_with: fuzz_targets,
  link_args: '-fsanitize=fuzzer',
  dependencies: [op_cases, command_dep],
  build_by_default: false)
