# shellcheck shell=bash
# What the scripts of the ports share. Source it.

# shellcheck source=tools/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../tools/setup.sh"
need meson ninja-build pkg-config

# The text of a page's first block in a language.
first_block() { sed -n "/^\`\`\`$2\$/,/^\`\`\`\$/{/^\`\`\`\$/q;/^\`/!p}" "$root/$1"; }

# Builds the README's program in $1/project as docs/install.md does with CMake, on the library in
# $1/installed. The other arguments go to CMake.
build_readme_program() {
  mkdir -p "$1/project"
  first_block README.md c >"$1/project/example.c"
  first_block docs/install.md cmake >"$1/project/CMakeLists.txt"
  cmake -S "$1/project" -B "$1/project/build" -DCMAKE_PREFIX_PATH="$1/installed" "${@:2}" >/dev/null
  cmake --build "$1/project/build"
}
