# The package for CMake's find_package. It finds the files from its own place, so an installed
# tree may be moved.
libdir = get_option('libdir')
folder = libdir / 'cmake/wengert'

static_needs = static_link_args + (libm.found() ? ['m'] : [])
static_needs += is_posix ? ['${CMAKE_DL_LIBS}'] : []
# On Windows, -pthread would make the program need MinGW's DLL of that name.
pthreads = system == 'windows' ? '-l:libwinpthread.a' : '-pthread'
static_needs += has_threads ? [pthreads] : []

fs = import('fs')
shared_file = system == 'wasi' ? '' : fs.name(libwengert.get_shared_lib().full_path())
configure_file(input: 'wengert-config.cmake.in', output: 'wengert-config.cmake',
  configuration: {
    'FOLDER': get_option('prefix') / folder,
    'INCLUDE_FOLDER': get_option('prefix') / get_option('includedir'),
    'LIBRARY_FOLDER': get_option('prefix') / libdir,
    'SHARED_FOLDER': get_option('prefix') / (system == 'windows' ? get_option('bindir') : libdir),
    'SHARED_FILE': shared_file,
    'STATIC_NEEDS': ';'.join(static_needs),
  },
  install_dir: folder)
configure_file(input: 'wengert-config-version.cmake.in', output: 'wengert-config-version.cmake',
  configuration: {'VERSION': meson.project_version(), 'POINTER_SIZE': cc.sizeof('void *')},
  install_dir: folder)
