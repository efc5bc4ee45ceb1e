project('wengert', 'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: ['c_std=c11', 'optimization=2', 'debug=false', 'warning_level=2'])

cc = meson.get_compiler('c')
libm = cc.find_library('m', required: false)

system = host_machine.system()
# On these two, only the library is built, and it has no native plans.
is_posix = system not in ['windows', 'wasi']
has_threads = get_option('threads') and system != 'wasi'
libdl = is_posix ? dependency('dl') : [] # part of libc, except in old versions
threads = has_threads ? dependency('threads') : []

add_project_arguments('-D_GNU_SOURCE', language: 'c')
# At -O2, GCC otherwise vectorizes only loops of a known length. -O3 adds size and no speed.
add_project_arguments('-ftree-vectorize', language: 'c')

# The source relies on IEEE arithmetic: NaN, infinities, the sign of zero, and each op rounded once,
# in the order written. FMA is written out where it is wanted. These flags undo -ffast-math and its
# kin. They are given to each target, since only then do they follow CFLAGS and a parent's flags.
# Clang warns if -fno-fast-math comes first, and slows down under -fno-unsafe-math-optimizations.
ieee_args = ['-ffp-contract=off', '-fno-fast-math', '-fno-math-errno']
# -Ofast also lets GCC write to memory that another thread owns, and Clang take subnormals for 0.
ieee_args += cc.get_supported_arguments('-fno-allow-store-data-races', '-fdenormal-fp-math=ieee',
  '-fno-single-precision-constant')
if host_machine.cpu_family() in ['x86', 'x86_64']
  ieee_args += ['-msse2', '-mfpmath=sse'] # the x87 keeps extra bits, and rounds twice
endif
# Linking with those flags adds code that makes the whole process flush subnormals to zero. Only a
# later -O undoes -Ofast.
ieee_link_args = ['-O2', '-fno-fast-math', '-fno-unsafe-math-optimizations']
ieee_link_args += cc.get_supported_arguments('-mno-daz-ftz')

# The source, but not the tests, is held to these.
strict_args = ['-Wconversion', '-Wshadow', '-Wstrict-prototypes', '-Wvla']
strict_args += system == 'windows' ? ['-Wno-float-conversion'] : [] # MinGW's isnan has one

# Internal headers are included by their path from here; <wengert.h> as users include it.
root_include = include_directories('.')
public_include = include_directories('core', 'models')

library_args = ieee_args + strict_args + ['-DWGI_VERSION="@0@"'.format(meson.project_version())]
# One source serves vectors of masks and single lanes of bool, and only the latter have &&.
library_args += cc.get_supported_arguments('-Wno-bitwise-instead-of-logical')
# Sizes and strides are int64_t, and WGI_MAX_ELEMENTS keeps them within a narrower ptrdiff_t.
if cc.sizeof('void *') < 8
  library_args += '-Wno-conversion'
endif
# Clang warns of each loop that UNROLLED finds no constant length for.
library_args += cc.get_supported_arguments('-Wno-pass-failed')
# These save size, and cost no speed.
library_args += cc.get_supported_arguments('-fno-align-jumps', '-fno-align-labels')
library_args += has_threads ? [] : ['-DWGI_NO_THREADS']
# A debug build verifies each program after every pass of the compiler.
library_args += get_option('debug') ? ['-DWGI_DEBUG'] : []
library_sources = []
small_sources = [] # optimized for size: they run once for a tensor or a file, not for each number
kernel_sources = []
subdir('core')
subdir('ops')

# The part of models/ that is in the library. The rest serves the command.
subdir('models/check')
subdir('models/files')
subdir('models/layers')
subdir('models/optimizers')

public_headers = files('core/wengert.h', 'core/wengert.hpp', 'models/wengert_models.h')
library_options = []
if meson.is_subproject()
  # The parent's debug build would make the kernels many times slower.
  library_options = get_option('optimization') == '0' ? ['optimization=2'] : []
  # With core/ on its path, the parent would find our error.h and memory.h before the system's.
  foreach header : public_headers
    configure_file(input: header, output: '@PLAINNAME@', copy: true)
  endforeach
endif

# For size, GCC would copy a shape with `rep movs`, which takes several times as long as memcpy.
size_args = []
if library_options.length() > 0 or get_option('optimization') in ['2', '3']
  size_args = ['-Os'] + cc.get_supported_arguments('-mstringop-strategy=libcall')
endif

# The kernel sources are compiled once for each instruction set and float type.
kernel_sets = {'plain': []}
if host_machine.cpu_family() == 'x86_64'
  kernel_sets += {
    'avx2': ['-mavx2', '-mfma', '-mprfchw', '-mbmi', '-mpopcnt'],
    'avx512': ['-mavx512f', '-mavx512dq', '-mavx512bw', '-mavx512vl', '-mfma', '-mprfchw', '-mbmi', '-mpopcnt'],
  }
elif host_machine.cpu_family() == 'aarch64'
  kernel_sets += {'neon': []}
endif
kernel_objects = []
# The kernels are vectorized and unrolled by hand; more of that only makes the library larger.
# They call no user's code, so no exception ever unwinds through them.
kernel_args = ['-fno-tree-vectorize', '-fno-asynchronous-unwind-tables']
# This check keeps their arrays of vectors out of the registers, which makes them many times slower.
if get_option('b_sanitize').contains('address')
  kernel_args += '-fno-sanitize-address-use-after-scope'
endif
# GCC cannot align Windows's stack to more than 16 bytes, and yet spills vectors as if it had.
if system == 'windows' and cc.get_id() == 'gcc'
  kernel_args += '-Wa,-muse-unaligned-vector-move'
endif
foreach set, flags : kernel_sets
  foreach bits : ['32', '64']
    kernel_objects += static_library('kernels_@0@_f@1@'.format(set, bits),
      kernel_sources,
      c_args: library_args + flags + kernel_args + ['-DWGI_SET=' + set, '-DWGI_BITS=' + bits],
      include_directories: [root_include, public_include],
      override_options: library_options,
      gnu_symbol_visibility: 'hidden',
      pic: system != 'wasi').extract_all_objects(recursive: false)
  endforeach
endforeach

# Clang, unlike GCC, unrolls loops at -O2, which outside the kernels adds only size.
library_args += cc.get_supported_arguments('-fno-semantic-interposition', '-fno-unroll-loops')

small_objects = static_library('small', small_sources,
  c_args: library_args + size_args,
  include_directories: [root_include, public_include],
  override_options: library_options,
  gnu_symbol_visibility: 'hidden',
  pic: system != 'wasi').extract_all_objects(recursive: false)

library_link_args = ieee_link_args + cc.get_supported_link_arguments('-Wl,-Bsymbolic-functions')
# The tables of kernels take 60 kB less this way, but an older loader would not understand them.
if cc.compiles('#include <features.h>\nint is_new[__GLIBC_PREREQ(2, 36) ? 1 : -1];')
  library_link_args += cc.get_supported_link_arguments('-Wl,-z,pack-relative-relocs')
endif

# The DLL holds its own pthreads, and so needs no other file beside it.
if system == 'windows'
  library_link_args += '-static'
  library_link_args += cc.get_supported_link_arguments(
    '-Wl,--version-script=' + meson.current_source_dir() / 'core/exports.map')
endif
# What a program needs besides the static library. WebAssembly's stack is only 64 kB by default, and
# overflows unnoticed unless it comes first in memory.
static_link_args = system == 'wasi' ? ['-Wl,-z,stack-size=1048576', '-Wl,--stack-first'] : []

library_settings = {
  'objects': [kernel_objects, small_objects],
  'c_args': library_args,
  'include_directories': [root_include, public_include],
  'dependencies': [libm, libdl, threads],
  'override_options': library_options,
  'gnu_symbol_visibility': 'hidden',
  'install': not meson.is_subproject(),
}
if system == 'wasi' # which has no shared libraries
  libwengert = static_library('wengert', library_sources, pic: false, kwargs: library_settings)
  static_wengert = libwengert
else
  libwengert = both_libraries('wengert', library_sources,
    link_args: library_link_args,
    version: meson.project_version(),
    kwargs: library_settings)
  static_wengert = libwengert.get_static_lib()
endif

wengert_dep = declare_dependency(
  link_with: static_wengert,
  link_args: static_link_args,
  include_directories: meson.is_subproject() ? root_include : public_include,
  dependencies: [libm, libdl, threads])
meson.override_dependency('wengert', wengert_dep)

# A parent project links the library statically, and needs nothing else built or installed.
if meson.is_subproject()
  subdir_done()
endif

# The command, the examples and the tests need IEEE arithmetic too. A parent keeps its own flags.
wengert_dep = declare_dependency(dependencies: wengert_dep,
  compile_args: ieee_args,
  link_args: ieee_link_args)

install_headers(public_headers)
import('pkgconfig').generate(libwengert,
  libraries: static_link_args,
  description: 'Automatic differentiation on a tape')
subdir('tools/cmake')

subdir('models')
subdir('tools')

# The tests use the GNU linker's --wrap.
tests = get_option('tests').require(system not in ['darwin', 'wasi'])
cmocka = dependency('cmocka', required: tests)
if cmocka.found()
  subdir('tests')
endif
