# shellcheck shell=bash
# What tools/run, tools/test and .ci/run share: getting packages, and building. Source it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${WENGERT_BUILD_DIR:-$root/build}

# Whether the machine has what a Debian package provides, from whatever source.
has() {
  case $1 in
    build-essential) cc -E -include stdio.h - </dev/null ;;
    ninja-build) command -v ninja ;;
    zlib1g-dev) pkg-config zlib ;;
    libpng-dev | libjpeg-dev | libexif-dev | libzip-dev) pkg-config "${1%-dev}" ;;
    libcsv-dev) cc -E -include csv.h - </dev/null ;;
    util-linux) command -v flock ;;
    libcmocka-dev) pkg-config cmocka ;;
    libeigen3-dev) pkg-config eigen3 ;;
    coinor-libipopt-dev) pkg-config ipopt ;;
    libadolc-dev) pkg-config adolc ;;
    mpi-default-dev) command -v mpicc ;;
    mpi-default-bin) command -v mpirun ;;
    python3-dev) command -v python3-config ;;
    chromium) command -v chromium || command -v chromium-browser ;;
    graphviz) command -v dot ;;
    gcc-aarch64-linux-gnu) command -v aarch64-linux-gnu-gcc ;;
    libc6-dev-arm64-cross) aarch64-linux-gnu-gcc -E -include stdio.h - </dev/null ;;
    gcc-arm-none-eabi) command -v arm-none-eabi-gcc ;;
    picolibc-arm-none-eabi) arm-none-eabi-gcc --specs=picolibc.specs -E - </dev/null ;;
    gcc-mingw-w64-x86-64-win32) command -v x86_64-w64-mingw32-gcc ;;
    wine64) wine --version ;;
    lld) command -v wasm-ld ;;
    wasi-libc) clang --target=wasm32-wasi -E -include stdio.h - </dev/null ;;
    libclang-rt-dev-wasm32) test -f "$(clang --target=wasm32-wasi --print-libgcc-file-name)" ;;
    nodejs) command -v node ;;
    qemu-user) command -v qemu-aarch64 ;;
    libclang-rt-dev) compgen -G "$(clang --print-runtime-dir)/libclang_rt.asan*" ;;
    llvm) command -v llvm-cov ;;
    abigail-tools) command -v abidiff ;;
    groff-base) command -v groff ;;
    xz-utils) command -v xz ;;
    python3-venv) python3 -c 'import ensurepip' ;;
    *) command -v "$1" ;;
  esac >/dev/null 2>&1
}

# Installs whichever of these Debian packages the machine lacks, or names them and exits.
# With `lean` set, it leaves out what they only recommend.
need() {
  local package missing=() as_root=(env)
  for package; do
    has "$package" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ! has apt-get; then
    echo "Please install these, by their Debian names, and run $0 again: ${missing[*]}" >&2
    exit 1
  fi
  echo "Installing Debian packages: ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo env)
  if ! "${as_root[@]}" apt-get update -qq >&2 ||
    ! "${as_root[@]}" DEBIAN_FRONTEND=noninteractive apt-get install -qq \
      ${lean:+--no-install-recommends} "${missing[@]}" >&2; then
    echo "That failed. Please install these and run $0 again: ${missing[*]}" >&2
    exit 1
  fi
}

# Gets what any build needs, and the packages given, and makes the build folder.
set_up_build() {
  need build-essential meson ninja-build pkg-config zlib1g-dev libpng-dev libjpeg-dev libexif-dev \
    libcsv-dev libzip-dev "$@"
  [[ -f $build/build.ninja ]] || meson setup "$build" "$root" >&2
}
