#!/usr/bin/env bash
# Runs, records and checks programs of both languages in a root that has only glibc 2.28, and no home folder.
# Usage: old_glibc.sh PREFIX SYSROOT LIBGCC CLANG GCC, of which the last three are prefixes from conda-forge
set -euo pipefail

prefix=$1 sysroot=$2 libgcc=$3 clang=$4 gcc=$5
top=$(realpath "$(dirname "$0")/../..")
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
mkdir -p "$root"/{dev,proc,tmp,work,usr/lib64}
cp -a "$sysroot/lib64" "$root"
cp -a "$prefix" "$root/offload"
cp -L "$libgcc/lib/libgcc_s.so.1" "$clang/lib/libomp.so" "$gcc/lib/libgomp.so.1" "$root/usr/lib64"
ln -s libgomp.so.1 "$root/usr/lib64/libgomp.so"

old=(-g -O1 -I"$top/tests/support" '-Wl,--no-as-needed' -ldl)
old+=(--sysroot="$sysroot" -B"$sysroot/usr/lib64" -L"$sysroot/usr/lib64" -L"$root/usr/lib64")
for source in examples/{heat,stale}.c tests/openmp/tasks.c; do
  clang-22 "${old[@]}" --gcc-toolchain=/usr -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu -fopenmp-version=52 -L"$prefix/lib/offload" \
    -Xoffload-linker --sysroot="$sysroot" "$top/$source" -o "$root/work/$(basename "$source" .c)"
done
gcc "${old[@]}" -fopenacc -foffload=disable "$top/tests/openacc/data.c" -o "$root/work/openacc"
gcc "${old[@]}" -fopenmp -foffload=disable "$top/examples/saxpy.c" -o "$root/work/saxpy"

# expect STATUS TEXT WORDS...: `offload WORDS` ends with that status, and prints the text.
expect() {
  local status=$1 text=$2 printed ended=0
  shift 2
  # shellcheck disable=SC2016 # The inner shell expands them.
  printed=$(unshare --user --map-root-user --mount sh -c \
    'mount --rbind /proc "$0/proc" && mount --rbind /dev "$0/dev" &&
     exec env -i OMP_TARGET_OFFLOAD=mandatory /usr/bin/unshare --root="$0" --wd=/work /offload/bin/offload "$@"' \
    "$root" "$@" 2>&1) || ended=$?
  if [[ $ended != "$status" || $printed != *"$text"* ]]; then
    printf '%s\n' "on glibc 2.28, 'offload $*' ended with $ended, and should print '$text'. It printed:" "$printed" >&2
    exit 1
  fi
}

expect 0 'version 2.28' run -- /lib64/libc.so.6
expect 0 /offload/lib/offload libdir
expect 0 '0 failed' run -- ./tasks
expect 0 '0 failed' run -- ./openacc
expect 0 'computed on device 0 of 4' run -- ./saxpy
expect 0 'heat.c:8' record --advise --callers -- ./heat
expect 0 'conductance' report
expect 0 'wrote' report --html page.html
expect 0 'No violations' verify
expect 0 'data.c:' record -- ./openacc
expect 0 'No violations' verify
expect 0 '0 errors' check -- ./saxpy
expect 1 'stale.c:' check -- ./stale
