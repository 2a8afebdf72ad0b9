#!/usr/bin/env bash
# Passes on the whole program that ptxas.sh assembled.
set -eu
inputs=()
while (($#)); do
  case $1 in
    -o) output=$2; shift ;;
    *.cubin | *.o) inputs+=("$1") ;;
  esac
  shift
done
if ((${#inputs[@]} != 1)); then
  echo "this stand-in for nvlink takes one object, not ${#inputs[@]}; build with -foffload-lto" >&2
  exit 1
fi
cp "${inputs[0]}" "$output"
