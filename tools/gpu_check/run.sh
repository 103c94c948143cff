#!/usr/bin/env bash
# Checks Sennit on this machine's GPUs, and writes one report. It needs only bash and coreutils, and uses PyTorch
# where it finds it.
set -uo pipefail

usage() {
  cat <<'END'
Usage: run [OPTIONS]

  --report FILE     where to write the report (default: gpu-check.md)
  --simulator       rehearse on the GPU simulator
  --filter PATTERN  the tests to run, as for --gtest_filter (default: all but the Slow suites, Servers.* and GpusAcrossMachines.*)
  --nccl FILE       the NCCL to compare with (default: libnccl.so.2 on the library path)
  --sanitizer FILE  compute-sanitizer (default: on PATH, or in the CUDA toolkit)
  --python FILE     a Python that has PyTorch (default: python3 on PATH)
  --minutes N       the time for the whole run, which its steps share (default: 8)

Exit status: 0 nothing failed, 1 a step failed, 2 nothing could run, 3 only goals were missed.
END
}

die() {
  echo "gpu-check: $1" >&2
  exit 2
}

report=gpu-check.md simulator='' filter='-Slow*:*/Slow*:Servers.*:GpusAcrossMachines.*' nccl='' sanitizer=''
python='' minutes=8
while (($#)); do
  case $1 in
    --simulator) simulator=yes ;;
    --report | --filter | --nccl | --sanitizer | --python | --minutes)
      [[ -n ${2:-} ]] || die "$1 needs a value. See --help."
      declare "${1#--}=$2"
      shift
      ;;
    -h | --help) usage && exit ;;
    *) die "there is no option '$1'. See --help." ;;
  esac
  shift
done
[[ $minutes =~ ^[1-9][0-9]{0,3}$ ]] || die "--minutes cannot be '$minutes'. Give a whole number from 1 to 9999."
[[ -z $nccl || -f $nccl ]] || die "--nccl $nccl is not a file. Give the path of libnccl.so.2."
[[ -z $sanitizer || (-f $sanitizer && -x $sanitizer) ]] || die "--sanitizer $sanitizer is not a program."
[[ -z $python ]] || command -v "$python" >/dev/null || die "--python $python is not a program."
[[ -z $nccl ]] || nccl=$(realpath "$nccl")
[[ -z $sanitizer ]] || sanitizer=$(realpath -s "$sanitizer")

bundle=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
[[ -e $bundle/version ]] || die "this script runs from a bundle. Make one with ./dev gpu-check --bundle."
[[ $bundle != *[:\;]* ]] || die "the loader cannot search a path that holds ':' or ';'. Move $bundle."
libraries=${simulator:+$bundle/simulator:}$bundle/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
if [[ -n $simulator ]]; then nccl=${nccl:-$bundle/simulator/libnccl-stand-in.so}; fi

scratch=$(mktemp -d) || die "there is no folder for temporary files. Set TMPDIR."
trap 'rm -rf "$scratch"' EXIT
log=$scratch/log
started=$(date -u '+%F %R UTC')
machine='' step_rows='' goal_rows='' details='' raw='' failed_steps=0 skipped_steps=0 missed_goals=0

# ---- Running and recording ----

# begin_step NAME PERCENT: the step gets that share of the whole time.
begin_step() {
  step=$1 step_start=$SECONDS step_seconds=$((minutes * 60 * $2 / 100))
  : >"$log"
  printf '%-32s' "$step"
}

# attempt [VARIABLE=VALUE...] PROGRAM ARGUMENTS...: within what is left of the step's time. Returns 124 after that.
attempt() {
  local left=$((step_start + step_seconds - SECONDS)) status
  ((left > 0)) || return 124
  timeout -k 5 "$left" env "LD_LIBRARY_PATH=$libraries" "$@" >>"$log" 2>&1 </dev/null &
  wait $! 2>/dev/null
  status=$?
  ((status == 137 && SECONDS >= step_start + step_seconds)) && return 124
  return "$status"
}
# timeout has a process group of its own, which the terminal's Ctrl-C does not reach.
trap 'kill $! 2>/dev/null; exit 130' INT TERM HUP

# end_step pass|skipped|FAIL [REMARK]
end_step() {
  local result=$1${2:+: $2}
  [[ $1 == FAIL ]] && ((++failed_steps))
  [[ $1 == skipped ]] && ((++skipped_steps))
  echo "$result"
  step_rows+="| $step | ${result//|/\\|} | $((SECONDS - step_start)) |"$'\n'
  write_report "UNFINISHED, stopped after \"$step\""
}

# fail_step STATUS [REMARK]
fail_step() {
  local why="exit status $1"
  (($1 == 124)) && why="out of time after $step_seconds s (see --minutes)"
  add_details "$step: the end of its output" "$(fenced text "$(tail -n 60 "$log")")"
  end_step FAIL "$why${2:+; $2}"
}

fenced() { printf '~~~%s\n%s\n~~~' "$1" "$2"; }
add_details() { details+=$'\n'"## $1"$'\n\n'"$2"$'\n'; }

# Called after each step, so that a run that is killed still leaves a report.
write_report() {
  cat >"$report" <<END || die "cannot write $report. Choose another path with --report."
# Sennit GPU check on $place

**$1.** Commit $(<"$bundle/version"), $started, $(uname -srm).

$machine

| Step | Result | Seconds |
|---|---|--:|
$step_rows
| Goal | Result |
|---|---|
$goal_rows$details
## Raw figures

$(fenced json "{${raw%,}"$'\n}')
END
}

# ---- The steps ----

find_gpus() {
  begin_step GPUs 10
  attempt "$bundle/bin/gpu_benchmark" gpus
  local status=$?
  machine=$(<"$log")
  ((status == 0)) || echo none
  ((status != 77)) || die "there is no GPU here: $machine.
Check nvidia-smi and CUDA_VISIBLE_DEVICES; or copy $bundle to a machine with an NVIDIA GPU and
start its 'run' there; or rehearse here with --simulator."
  ((status == 0)) || die "the bundle's programs do not run here (exit status $status): $machine"

  if [[ $machine == *'Runs on: simulator'* ]]; then
    simulator=yes place="the SIMULATOR: a rehearsal, which says nothing about hardware"
  else
    place=hardware
    local versions
    versions=$(timeout 10 nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null) ||
      versions=$(cat /proc/driver/nvidia/version 2>/dev/null) || versions=unknown
    machine+=$'\n'"- NVIDIA driver: ${versions%%$'\n'*}"
  fi
  local name
  for name in "${!SENNIT_@}" "${!NCCL_@}" "${!CUDA_VISIBLE@}"; do machine+=$'\n'"- Set: \`$name=${!name}\`"; done
  end_step pass
}

declare -A goal_texts=(
  [small]="Small all-reduce within 2 times an empty launch"
  [large]="Large all-reduce within 1.2 times a copy of its traffic"
  [nccl]="Ahead of NCCL at every size"
)

# benchmark one-gpu|nccl eager|graph GOALS...
benchmark() {
  local json=$scratch/$1-$2.json library=() status line text='' goal excuse='its step failed'
  local -A verdicts=()
  begin_step "Benchmark, $1, $2" 10
  if [[ $1 == nccl && -n $nccl ]]; then library=("$nccl"); fi
  attempt "$bundle/bin/gpu_benchmark" "$1" "$2" "$json" "${library[@]}"
  status=$?
  while IFS= read -r line; do
    if [[ $line =~ ^Goal\ ([a-z]+):\ (.*) ]]; then
      verdicts[${BASH_REMATCH[1]}]=${BASH_REMATCH[2]}
    else
      text+=$line$'\n'
    fi
  done <"$log"
  if ((status == 77)); then excuse=$(tail -n 1 "$log"); fi
  for goal in "${@:3}"; do
    [[ ${verdicts[$goal]:-} == FAIL* ]] && ((++missed_goals))
    goal_rows+="| ${goal_texts[$goal]}, $2 | ${verdicts[$goal]:-not judged: $excuse} |"$'\n'
  done
  if [[ -s $json ]]; then raw+=$'\n'"\"$1-$2\": $(<"$json"),"; fi
  case $status in
    0) add_details "$step" "${text%$'\n'}" && end_step pass ;;
    77) end_step skipped "$excuse" ;;
    *) fail_step "$status" ;;
  esac
}

# Sets sanitizer, or no_sanitizer to the reason why there is none.
find_sanitizer() {
  no_sanitizer=''
  [[ -n $sanitizer ]] && return
  if [[ -n $simulator ]]; then
    no_sanitizer="compute-sanitizer needs a real GPU"
  elif ! sanitizer=$(PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin command -v compute-sanitizer); then
    no_sanitizer="compute-sanitizer is not installed. It comes with the CUDA toolkit; give its path with --sanitizer"
  fi
}

# sanitize TOOL PERCENT PROTOCOL:COLLECTIVE...
# A sanitizer runs one kernel at a time, so all ranks must share a launch: they are on one GPU, in one process, which
# the launcher's variables keep from starting another.
sanitize() {
  begin_step "compute-sanitizer $1" "$2"
  if [[ -n $no_sanitizer ]]; then
    end_step skipped "$no_sanitizer"
    return
  fi
  local visible=${CUDA_VISIBLE_DEVICES:-0} largest=1M job status
  if [[ -n $simulator ]]; then largest=4K; fi
  for job in "${@:3}"; do
    # The library tries calls that may be refused, such as for peer access, and those are not faults.
    attempt RANK=0 WORLD_SIZE=1 "CUDA_VISIBLE_DEVICES=${visible%%,*}" "SENNIT_PROTOCOL=${job%:*}" SENNIT_CUDA_BLOCKS=2 \
      "$sanitizer" --tool "$1" --error-exitcode 99 --report-api-errors no \
      "$bundle/bin/sennit" bench "${job#*:}" --device cuda -g 3 -d float16 -b 14 -e "$largest" -f 251 -n 1 -w 0
    status=$?
    if [[ $(<"$log") == *'Device not supported'* ]]; then
      no_sanitizer="$sanitizer does not support this device"
      end_step skipped "$no_sanitizer"
      return
    elif ((status != 0)); then
      fail_step "$status" "in ${job#*:}"
      return
    fi
  done
  end_step pass "$(($# - 2)) runs under $sanitizer"
}

# ddp sennit|nccl PERCENT
ddp() {
  begin_step "DDP, backend $1" "$2"
  local lib=$bundle/python/sennit/lib device=cuda status
  local variables=("LD_LIBRARY_PATH=$lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" "PYTHONPATH=$bundle/python${PYTHONPATH:+:$PYTHONPATH}")
  # By name, since the loader would split a path at its spaces.
  if [[ $1 == nccl ]]; then variables[0]=LD_LIBRARY_PATH=$lib/sennit:${variables[0]#*=} variables+=(LD_PRELOAD=libnccl.so.2); fi
  if [[ -n $simulator ]]; then device=cpu; fi
  if ! "${python:-python3}" -c 'import importlib.util as u; raise SystemExit(not u.find_spec("torch"))' &>/dev/null; then
    end_step skipped "${python:-python3} has no PyTorch. Name a Python that has with --python"
  elif [[ $1 == nccl && -n $simulator ]]; then
    end_step skipped "the simulator cannot run PyTorch's kernels"
  else
    attempt "${variables[@]}" "${python:-python3}" "$bundle/python/ddp.py" "$1" "$device"
    status=$?
    case $status in
      0) end_step pass "$(tail -n 1 "$log")" ;;
      77) end_step skipped "$(tail -n 1 "$log")" ;;
      *) fail_step "$status" ;;
    esac
  fi
}

run_tests() {
  begin_step "GPU tests" 0
  step_seconds=$((minutes * 60 - SECONDS))
  attempt "$bundle/bin/cuda_test" --gtest_color=no "--gtest_filter=$filter"
  local status=$? line output='' failures='' skips='' passed=0 failed=0 skipped=0
  while IFS= read -r line; do
    case $line in
      '[ RUN      ]'*) output='' ;;
      '[       OK ]'*) ((++passed)) ;;
      '[  SKIPPED ]'*' ms)') ((++skipped)) && output=${output%$'\n'} && skips+="${line:13}: ${output##*$'\n'}"$'\n' ;;
      '[  FAILED  ]'*' ms)') ((++failed <= 20)) && failures+=$line$'\n'${output:0:3000}$'\n' ;;
      ?*) output+=$line$'\n' ;;
    esac
  done <"$log"
  if [[ -n $failures ]]; then add_details "The first tests that failed" "$(fenced text "$failures")"; fi
  if [[ -n $skips ]]; then add_details "Tests that skipped themselves" "$(fenced text "${skips%$'\n'}")"; fi
  local counts="$passed passed, $failed failed, $skipped skipped, of \`$filter\`"
  if ((status != 0)); then
    fail_step "$status" "$counts"
  elif ((passed == 0)); then
    end_step FAIL "no test ran: $counts"
  else
    end_step pass "$counts"
  fi
}

find_gpus
for mode in eager graph; do benchmark one-gpu "$mode" small large; done
for mode in eager graph; do benchmark nccl "$mode" nccl; done
find_sanitizer
sanitize memcheck 10 {auto,staged}:all_reduce auto:{all_gather,reduce_scatter,all_to_all,send_recv}
sanitize racecheck 5 {auto,staged}:all_reduce
sanitize synccheck 5 {auto,staged}:all_reduce
ddp sennit 25 # which compiles the backend
ddp nccl 10
run_tests # last, since it takes all the time that the others have left

summary="steps failed: $failed_steps, steps skipped: $skipped_steps, goals missed: $missed_goals"
if ((failed_steps + missed_goals > 0)); then summary="FAIL ($summary)"; else summary="Pass ($summary)"; fi
write_report "$summary"
echo "$summary, on $place. The report is $report."
((failed_steps == 0)) || exit 1
((missed_goals == 0)) || exit 3
