#!/usr/bin/env bash
# Uses an installation as its owner would, in a folder outside the checkout.
# Usage: use.sh command|package PREFIX
set -euo pipefail

kind=$1 prefix=$2
here=$(realpath "$(dirname "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$here"/{CMakeLists.txt,openacc.c} "$here/../../examples/saxpy.c" "$work"
cd "$work"
unset LD_LIBRARY_PATH
export PATH=$prefix/bin:$PATH XDG_CACHE_HOME=$work/cache OFFLOAD_DEVICE_KINDS=cpu
# LLVM's runtime has four devices, so this number shows whose runtime a program got.
export OFFLOAD_CPU_DEVICES=7
ours='y[10] = 41, computed on device 0 of 7'
openmp=(-fopenmp -fopenmp-targets=x86_64-pc-linux-gnu)

# expect TEXT COMMAND...: the command succeeds, and prints the text.
expect() {
  local text=$1 printed
  shift
  if ! printed=$("$@") || [[ $printed != *"$text"* ]]; then
    printf '%s\n' "in $prefix, '$*' should succeed and print '$text'. It printed:" "$printed" >&2
    exit 1
  fi
}

expect "$prefix/bin/offload" command -v offload
clang-22 -g "${openmp[@]}" saxpy.c -o stock
expect 'of 4' ./stock
expect "$ours" offload run -- ./stock
expect "$ours" offload record --quiet -o stock.trace -- ./stock
expect 'saxpy.c:17' offload report stock.trace
expect 'No violations' offload verify stock.trace
[[ $kind == package ]] || exit 0

expect "$prefix/lib/offload" offload libdir
expect 'nothing was unpacked' bash -c "[[ ! -e $work/cache ]] && echo nothing was unpacked"

read -ra flags < <(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs offload)
clang-22 "${openmp[@]}" saxpy.c "${flags[@]}" -o linked
expect "$ours" ./linked
expect "$ours" offload run -- ./linked
gcc -fopenacc -foffload=disable "${flags[@]}" openacc.c -o openacc
expect 'x = 1' ./openacc

expect 'Build files have been written' cmake -B build -DCMAKE_C_COMPILER=clang-22 -DCMAKE_PREFIX_PATH="$prefix"
expect "$ours" cmake --build build
expect 'No violations' offload verify build/saxpy.trace
expect 'bin/saxpy' cmake --install build --prefix installed
expect "$ours" installed/bin/saxpy
expect "$prefix/lib/offload/libomptarget" ldd installed/bin/saxpy

# shellcheck disable=SC2016 # The inner shell expands it.
expect "$prefix/bin/offload" env PATH=/usr/bin:/bin MODULEPATH="$prefix/share/modulefiles" bash -c \
  'eval "$(/usr/share/lmod/lmod/libexec/lmod bash load offload)" && pkg-config --exists offload && command -v offload'

# The pages are found through PATH.
unset MANPATH
expect "$prefix/share/man/man1/offload.1.gz" man --where offload
expect 'shake' gzip --decompress --stdout "$(man --where offload-run)"

completions() {
  # shellcheck source=/dev/null
  source "$prefix/share/bash-completion/completions/offload"
  local COMP_WORDS=(offload "$1") COMP_CWORD=1
  _offload offload "$1" offload
  echo "${COMPREPLY[*]}"
}
expect 'record' completions rec
expect '#compdef offload' cat "$prefix/share/zsh/vendor-completions/_offload"
expect 'complete -c offload' cat "$prefix/share/fish/vendor_completions.d/offload.fish"
