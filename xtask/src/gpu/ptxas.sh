#!/usr/bin/env bash
# NVIDIA's wheel of CUDA 12 has no nvlink. So this assembles a whole program, which then needs no linking.
arguments=()
for argument; do
  [[ $argument == -c ]] || arguments+=("$argument")
done
exec "$(dirname "$0")/ptxas-12" "${arguments[@]}"
