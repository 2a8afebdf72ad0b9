#!/usr/bin/env bash
# Validates offload on this machine's NVIDIA GPUs, and times it against LLVM's libomptarget 22.
# Needs x86-64 Linux with glibc 2.36, libstdc++, zlib and NVIDIA's driver 12 or 13. `--quick` times only a few rounds.
set -u
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
runs=7 divisor=1 failures=0
case "$*" in
  '') ;;
  --quick) runs=1 divisor=500 ;;
  *) echo "usage: $0 [--quick]" >&2; exit 2 ;;
esac

export OMP_TARGET_OFFLOAD=mandatory ACC_DEVICE_TYPE=nvidia OFFLOAD_DEVICE_KINDS=cuda
export LD_LIBRARY_PATH=$here/peer${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

on_offload() { timeout 300 "$here/offload" run -- "$@"; }
on_peer() { timeout 300 "$@"; }

devices=$("$here/offload" devices 2>&1)
echo "$devices"
if [[ ! $devices =~ cuda:0[^$'\n']*driver\ ([0-9]+) ]]; then
  echo "There is no NVIDIA GPU to check." >&2
  exit 2
fi
programs=$here/cuda-$((BASH_REMATCH[1] < 13 ? 12 : 13))

# Runs a program that checks itself, and requires that the runtime named `library` served it.
passes() {
  local runtime=$1 library=$2 program=$3
  output=$(
    [[ $program == */limits ]] && export LIBOMPTARGET_STACK_SIZE=16384 LIBOMPTARGET_HEAP_SIZE=67108864
    "$runtime" "$program" 2>&1
  ) && [[ $output == *" checks, 0 failed"* && $output == *"runtime: "*"$library"* ]]
}

printf '\n%-18s %-8s %s\n' PROGRAM OFFLOAD PEER
for program in "$programs"/* "$here"/openacc/*; do
  [[ $program == */steady ]] && continue
  ours=ok theirs=ok
  passes on_peer "$here/peer/" "$program" || theirs=fails
  passes on_offload /liboffload.so "$program" || ours=FAILS failures=$((failures + 1))
  printf '%-18s %-8s %s\n' "${program##*/}" $ours $theirs
  [[ $ours == ok ]] || echo "$output"
done

if output=$(CONFORMANCE_KIND=cuda timeout 900 "$here/conformance" --test-threads=1 --skip back_ends:: 2>&1); then
  echo "conformance suite: ${output##*test result: }"
else
  printf 'conformance suite: FAILS\n%s\n' "$output"
  failures=$((failures + 1))
fi

# Prints the nanoseconds for each construct.
measure() {
  local output
  output=$("$1" "$programs/steady" "$2" "$3" 2>&1) && [[ $output =~ ([0-9]+)\ ns ]] && echo "${BASH_REMATCH[1]}"
}

median() {
  local sorted
  mapfile -t sorted < <(printf '%s\n' "$@" | sort -n)
  echo "${sorted[$# / 2]}"
}

printf '\n%-18s %12s %12s %8s   (medians of %d runs, in turns)\n' CONSTRUCT 'OFFLOAD ns' 'LLVM ns' RATIO $runs
for workload in empty:5000 resident:5000 tofrom:2000 data:2000 update:2000 firstprivate:2000 reduction:2000 \
  chain:2000 large:10; do
  name=${workload%:*} rounds=$((${workload#*:} / divisor + 1)) our_times=() their_times=()
  for ((run = 0; run < runs; run++)); do
    time=$(measure on_offload "$name" $rounds) && our_times+=("$time")
    time=$(measure on_peer "$name" $rounds) && their_times+=("$time")
  done
  if ((${#our_times[@]} < runs)); then
    printf '%-18s %12s\n' "$name" FAILS
    failures=$((failures + 1))
  elif ((${#their_times[@]} < runs)); then
    printf '%-18s %12d %12s\n' "$name" "$(median "${our_times[@]}")" fails
  else
    ours=$(median "${our_times[@]}") theirs=$(median "${their_times[@]}")
    ratio=$((100 * theirs / (ours > 0 ? ours : 1)))
    printf '%-18s %12d %12d %4d.%02dx\n' "$name" "$ours" "$theirs" $((ratio / 100)) $((ratio % 100))
  fi
done

printf '\n%d failures\n' $failures
((failures == 0))
