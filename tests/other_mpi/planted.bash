# shellcheck shell=bash
# Shared with bench/planted.

# judge_planted PROGRAM SEED [OPTION...]: runs a build of tests/programs/traffic, and prints one word
# for the outcome. named: the bug's rank and line. proved: a hang, but not those. missed: no proof.
# clean: a right program ran. FALSE: it did not. tolerated: this MPI finished in spite of the bug.
judge_planted() {
  local file=${1##*/}.$2 status=0 rank line
  minirun --report "$file.json" --timeout 60 --stop-after 0 -np $((3 + $2 / 15 % 2)) "${@:3}" "$1" --plant "$2" \
    </dev/null >"$file.out" 2>"$file.err" || status=$?
  read -r _ rank line < <(grep -m 1 '^planted' "$file.out") || true
  jq -r --arg line "$line" --argjson rank "${rank:--1}" --argjson status "$status" '
    [.findings[] | select(.severity == "error")] as $errors |
    ($errors[0].code // "" | IN("deadlock", "collective-mismatch", "finalized-early")) as $proved |
    if $rank < 0 then (if $status == 0 and $errors == [] then "clean" else "FALSE" end)
    elif $status == 0 then "tolerated"
    elif $proved | not then "missed"
    elif any($errors[0].ranks[]; . == $rank) and any($errors[0].evidence[]; test($line + "\\b")) then "named"
    else "proved" end' "$file.json"
}

# The cases of tests/programs/stalls.c. Those that start with "healthy" end by themselves.
stall_kinds=(stdin fifo healthy-trickle flock child healthy-master-computes socket mutex healthy-master-sleeps
  exit-handler healthy-child loop one-polls healthy-checkpoint all-poll skipped-fence healthy-spinning-polls
  skipped-write window-lock healthy-sleeping-polls idle-thread healthy-working-polls)

# judge_stall PROGRAM SEED [OPTION...]: runs a build of tests/programs/stalls.c, and prints a word for the outcome,
# the kind of stall, and the code of the first finding. named: that has the stall's line, and its rank if one is guilty.
# missed: it has not, or nothing was said in time. clean: a healthy program ran, and heard no warning or error. FALSE:
# it did not. tolerated: this MPI finished in spite of the bug. UNSTAGED: the program never got to its stall.
judge_stall() {
  local file=${1##*/}.$2 kind=${stall_kinds[$2 % ${#stall_kinds[@]}]} patience=0.1 ticks=100 status=0 job rank line said
  # Our library has no windows or files.
  [[ $1 != *minimpi || $kind != @(skipped-*|window-lock) ]] || kind=${stall_kinds[$2 % 2 * 3]}
  # A stall has 10 s, where 3 are due. A loop has 16, where 9 are.
  [[ $kind != loop ]] || patience=0.03 ticks=160
  [[ $kind != healthy* ]] || ticks=600
  # With so little patience, a start-up of half a second is rightly called slow.
  local of_start_up='rank-late|start-up-stalled'
  first_word() { grep -oP '^(warning|error)\[\K[^]]+' "$file.err" | grep -m 1 -vxE "$of_start_up"; }

  # Input that neither comes nor ends.
  mkfifo "$file.in"
  : >"$file.out" 2>"$file.err"
  OMPI_MCA_mpi_yield_when_idle=1 minirun --report "$file.json" --patience "$patience" --init-timeout 30 --timeout 90 \
    --stop-after never -np $((3 + $2 / ${#stall_kinds[@]} % 2)) "${@:3}" "$1" "$kind" "$2" 4500 \
    <>"$file.in" >"$file.out" 2>"$file.err" &
  job=$!
  while ((ticks > 0)) && kill -0 "$job" 2>/dev/null; do
    [[ $kind == healthy* || -z $(first_word) ]] || break
    [[ ! -s $file.out ]] || ticks=$((ticks - 1))
    sleep 0.1
  done
  # What is said only once the job is ended does not count.
  said=$(first_word) || true
  kill -TERM "$job" 2>/dev/null || true
  wait "$job" || status=$?
  rm "$file.in"

  read -r _ rank line < <(grep -m 1 '^planted' "$file.out") || true
  [[ -s $file.json ]] || echo '{"findings": []}' >"$file.json"
  jq -r --arg kind "$kind" --arg line "$line" --argjson rank "${rank:--1}" --argjson status "$status" \
    --arg said "$said" --arg of_start_up "^($of_start_up)\$" '
    [.findings[] | select(.severity != "note" and (.code | test($of_start_up) | not))][0] as $first |
    if $kind | startswith("healthy") then (if $status == 0 and $said == "" and $first == null then "clean" else "FALSE" end)
    elif $line == "" then "UNSTAGED"
    elif $status == 0 then "tolerated"
    elif $said == "" or $first == null then "missed"
    elif ($rank < 0 or any($first.ranks[]?; . == $rank)) and any($first.evidence[]?; test($line + "\\b")) then "named"
    else "missed" end + " \($kind) \(if $said == "" then "-" else $said end)"' "$file.json"
}
