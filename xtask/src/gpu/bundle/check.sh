#!/usr/bin/env bash
# Validates offload on this machine's NVIDIA GPUs, times it against LLVM's libomptarget 22, gcc's libgomp 12 and
# bare driver calls, and writes all that it finds to offload-gpu-report.txt.
# Needs x86-64 Linux with glibc 2.36, libstdc++, zlib and NVIDIA's driver 12 or 13.
set -u
usage() {
  echo "usage: $0 [--quick] [--jobs N]" >&2
  echo "  --quick   time only a few rounds" >&2
  echo "  --jobs N  run N checks at a time" >&2
  exit 2
}
runs=7 divisor=1 jobs=1
while (($#)); do
  case $1 in
    --quick) runs=1 divisor=500 ;;
    --jobs) [[ ${2:-} =~ ^[1-9][0-9]*$ ]] || usage; jobs=$2; shift ;;
    *) usage ;;
  esac
  shift
done

report=$PWD/offload-gpu-report.txt
scratch=$(mktemp -d) || exit 2
trap 'rm -rf "$scratch"' EXIT
: >"$report" || exit 2
cd "$(dirname "${BASH_SOURCE[0]}")" || exit 2

export OMP_TARGET_OFFLOAD=mandatory ACC_DEVICE_TYPE=nvidia OFFLOAD_DEVICE_KINDS=cuda
export LD_LIBRARY_PATH=$PWD/peer${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
ulimit -c 0

limited() { timeout --kill-after=5 120 "$@" </dev/null; }
on_offload() { limited ./offload run -- "$@"; }
on_peer() { limited "$@"; }
# The same workloads by hand, in place of the program.
on_driver() { limited ./gcc-openmp/gpu/steady_bare "${@:2}"; }
recorded() {
  local trace=$scratch/$BASHPID.trace
  limited ./offload record -q -o "$trace" -- "$@" && limited ./offload verify "$trace"
}

# clang's programs are built once for each major version of the driver.
locate() { [[ $1 == clang* ]] && echo "$cuda/$1" || echo "./$1"; }

# Runs the current check. The output of a failure goes to the end of the report.
passes() {
  local runner=$1 library=$2 words output ended
  read -ra words <<<"$command"
  output=$(
    for setting in $settings; do export "${setting?}"; done
    "$runner" "$(locate "${words[0]}")" "${words[@]:1}" 2>&1 | head -c 1000000
    exit "${PIPESTATUS[0]}"
  )
  ended=$?
  if ((ended == ${status:-0})) && [[ $output =~ ${expected:-checks, 0 failed} ]] &&
    [[ $output != *"runtime: /"* || $output == *"runtime: "*"$library"* ]]; then
    return
  fi
  ((${#output} <= 4000)) || output="${output::2000} [...] ${output: -2000}"
  printf '\n== %s, %s: status %d\n%s\n' "$command" "${runner/_/ }" $ended "$output" >>"$scratch/$number.output"
  return 1
}

check() {
  local runner=on_offload ours=ok theirs=- name=${command//scripts\//}
  if [[ $command == clang-nvlink/* && $cuda == cuda-12 ]]; then
    printf '%-8s %-6s %s needs driver 13\n' - - "$name"
    return
  fi
  [[ $run == recorded ]] && runner=recorded name+=', recorded'
  [[ $run == both ]] && { passes on_peer /peer/ && theirs=ok || theirs=fails; }
  passes $runner /liboffload.so || ours=FAILS
  printf '%-8s %-6s %s\n' $ours $theirs "${name% progress}"
}

check_programs() {
  local number=1000 command run settings status expected field
  printf '\n%-8s %-6s %s\n' OFFLOAD PEER PROGRAM
  while IFS='|' read -r command run settings status expected; do
    [[ $command == [a-z]* ]] || continue
    for field in command run settings status expected; do read -r "${field?}" <<<"${!field}"; done
    ((number++ - 1000 < jobs)) || wait -n
    check &
  done <checks.txt
  wait
}

check_core() {
  local output
  if output=$(CONFORMANCE_KIND=cuda limited ./conformance --test-threads=1 --skip back_ends:: 2>&1); then
    printf '%-8s %-6s conformance suite: %s\n' ok - "${output##*test result: ok. }"
  else
    printf '%-8s %-6s conformance suite\n' FAILS -
    printf '\n== conformance suite\n%s\n' "$output" >"$scratch/core.output"
  fi
}

# Gives nothing unless every run has a time for the workload.
median() {
  local name time times=()
  while read -r name time _; do [[ $name == "$2" ]] && times+=("$time"); done <"$scratch/$1"
  mapfile -t times < <(printf '%s\n' "${times[@]}" | sort -n)
  ((${#times[@]} == runs)) && echo "${times[runs / 2]}"
}

ratio() {
  [[ $1 && $2 ]] || { echo -; return; }
  local percent=$((100 * $1 / ($2 > 0 ? $2 : 1)))
  printf '%d.%02dx\n' $((percent / 100)) $((percent % 100))
}

# `way` is how all three wait for the GPU. The other arguments are workloads of this program alone, with their rounds.
time_constructs() {
  local title=$1 program way=$3 arguments=() workload ours theirs bare round runner
  program=$(locate "$2")
  for workload in empty:5000 resident:5000 tofrom:1000 data:1000 update:1000 firstprivate:1000 reduction:1000 \
    chain:2000 independent:50 large:4 "${@:4}"; do
    arguments+=("${workload%:*}" $((${workload#*:} / divisor + 1)))
  done
  rm -f "$scratch"/on_*
  for ((round = 0; round < runs; round++)); do
    for runner in on_offload on_peer on_driver; do
      (
        [[ $way == default ]] || export OFFLOAD_GPU_WAIT=$way
        [[ $way == spin && $program != *gcc* ]] && export STEADY_SPIN=1
        $runner "$program" "${arguments[@]}" >"$scratch/run" 2>&1 ||
          printf '\n== %s, %s\n%s\n' "$title" "${runner/_/ }" "$(head -n 50 "$scratch/run")" >"$scratch/$title.$runner.output"
        cat "$scratch/run"
      ) >>"$scratch/$runner"
    done
  done
  local row='%-14s %12s %12s %12s %13s %13s\n'
  printf "\n%s\n$row" "$title" CONSTRUCT 'OFFLOAD ns' 'PEER ns' 'BARE ns' PEER/OFFLOAD OFFLOAD/BARE
  for workload in "${arguments[@]}"; do
    [[ $workload == [a-z]* ]] || continue
    ours=$(median on_offload "$workload") theirs=$(median on_peer "$workload") bare=$(median on_driver "$workload")
    # shellcheck disable=SC2059 # The format is the one above.
    printf "$row" "$workload" "${ours:-FAILS}" "${theirs:-fails}" "${bare:-FAILS}" "$(ratio "$theirs" "$ours")" \
      "$(ratio "$ours" "$bare")"
  done
}

describe_machine() {
  local line
  cat version.txt
  uname -srm
  while read -r line; do [[ $line == 'model name'* ]] && echo "${line#*: }" && break; done </proc/cpuinfo
  [[ -r /proc/driver/nvidia/version ]] && read -r line </proc/driver/nvidia/version && echo "$line"
  echo "$devices"
}

devices=$(./offload devices 2>&1)
describe_machine | tee -a "$report"
if [[ ! $devices =~ cuda:0[^$'\n']*driver\ ([0-9]+) ]]; then
  echo "There is no NVIDIA GPU to check." | tee -a "$report" >&2
  exit 2
fi
cuda=cuda-$((BASH_REMATCH[1] < 13 ? 12 : 13))

{
  check_programs
  check_core
  printf '\nTimes are medians of %d runs, taken in turns. BARE is the fewest driver calls that do the same work.\n' $runs
  clangs=(mapper:20 rectangle:100 strided:100)
  time_constructs "clang's OpenMP against LLVM; both spin while they wait" clang/gpu/steady spin "${clangs[@]}"
  time_constructs "clang's OpenMP against LLVM; both sleep while they wait" clang/gpu/steady sleep "${clangs[@]}"
  time_constructs "clang's OpenMP against LLVM; each waits in its default way" clang/gpu/steady default "${clangs[@]}"
  time_constructs "gcc's OpenMP against libgomp; both spin while they wait" gcc-openmp/gpu/steady spin rectangle:100
  time_constructs "gcc's OpenACC against libgomp; both spin while they wait" gcc-openacc/gpu/steady_openacc spin eight:5000
} | tee -a "$report"

failures=0
while read -r line; do [[ $line == *FAILS* ]] && ((failures++)); done <"$report"
printf '\n%d failures\n' $failures | tee -a "$report"
shopt -s nullglob
cat /dev/null "$scratch"/*.output >>"$report"
echo "The report, with the output of all that failed, is $report"
((failures == 0))
