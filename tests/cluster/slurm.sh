# shellcheck shell=bash
# on: namespaces 3 slow
# needs: slurmctld slurmd slurm-client munge
# shellcheck source=tests/launcher/signals.bash
source "${tests:?}/launcher/signals.bash"

export SLURM_CONF=/run/testbed/slurm/slurm.conf MINIMPI_TRANSPORT=tcp UCX_TLS=tcp,self

# With no sshd left, so that nothing can pass by ssh.
start_slurm() {
  "${tests:?}/testbed/slurm" 2
  for command; do on node2 "$command"; done
  for node in node3 node2 node1; do on "$node" 'xargs kill </run/node/sshd.pid'; done
}

allocated() { run salloc --quiet "$@"; }

test_srun_starts_our_programs() {
  start_slurm
  run srun --mpi=pmi2 -N 3 -n 6 messages
  expect_status 0
  expect_out passed
  run srun --mpi=none -n 2 hello
  expect_err "error[wrong-launcher]"
  expect_err "--mpi=pmi2"
  MINIMPI_INIT_TIMEOUT=2 run srun --mpi=pmi2 -N 2 -n 2 misbehave 1 before sleep 7777
  ((${status:?} != 0))
  expect_err "error[start-up-stalled]"
}

test_a_heterogeneous_job_has_all_its_components() {
  # Only the backfill scheduler starts one.
  "${tests:?}/testbed/slurm" 2 SchedulerParameters=bf_interval=1
  allocated -w node1 -n 1 : -w node2,node3 -n 4 minirun --report report.json hello
  expect_lines "rank 0 of 5 on node1" "rank "{1,2}" of 5 on node2" "rank "{3,4}" of 5 on node3"
  expect_report '[.snapshot.nodes[].login.by_slurm]' '[true,true,true]'
}

test_minirun_takes_its_hosts_from_the_allocation() {
  start_slurm
  allocated -N 3 -n 5 minirun hello
  expect_status 0
  expect_lines "rank "{0,1}" of 5 on node1" "rank "{2,3}" of 5 on node2" "rank 4 of 5 on node3"
  head -c 1000000 /dev/urandom >bytes
  input=bytes allocated -N 2 minirun -hosts node2 cat
  expect_status 0
  cmp out bytes
  allocated -N 3 minirun doctor
  expect_out "3 of 3 nodes and 3 of 3 paths passed"
  allocated -N 2 minirun --report report.json misbehave 1 during crash
  expect_status 139
  expect_finding rank-crashed node2 1
  sbatch --quiet --wait -N 2 -o batch.out --wrap "minirun -np 2 hello-debian; srun hostname"
  expect_equal "$(sort batch.out | paste -sd ,)" "node1,node2,rank 0 of 2 on node1,rank 1 of 2 on node2"
}

# Slurm 23.11 and later read sbatch's SLURM_CPUS_PER_TASK as this one reads SRUN_CPUS_PER_TASK.
test_what_a_batch_script_sets_for_its_tasks_does_not_bind_the_agents() {
  start_slurm
  cat >rank <<'SCRIPT'
step=$(scontrol --oneliner show step "$SLURM_JOB_ID.$SLURM_STEP_ID" | grep -o ' CPUs=[0-9]*')
echo "$SLURM_PROCID $SLURM_LOCALID$step $SRUN_CPUS_PER_TASK ${SLURM_EXTERNAL_LAUNCHER:-unset}"
SCRIPT
  allocated -N 2 -n 4 env SRUN_CPUS_PER_TASK=1 SLURM_EXACT=1 SLURM_LABELIO=1 SRUN_OUTPUT=elsewhere minirun sh rank
  expect_status 0
  expect_lines {"0 0","1 1","2 0","3 1"}" CPUs=4 1 unset"
}

test_a_node_that_srun_cannot_use() {
  start_slurm "mount -t tmpfs none '${prefix:?}'"
  allocated -N 2 minirun --report report.json hello
  expect_finding agent-missing node2
  allocated -N 2 minirun --stage hello
  expect_lines "rank 0 of 2 on node1" "rank 1 of 2 on node2"
  allocated -N 1 minirun --report report.json --launcher slurm -hosts node1,node3 hello
  expect_finding srun-failed node3
}

test_attach_to_a_step() {
  start_slurm
  cat >script <<'SCRIPT'
srun --mpi=pmi2 misbehave 2 during await >job.out &
until grep -q about job.out; do sleep 0.1; done
minirun attach --report report.json misbehave
touch go
wait $!
SCRIPT
  allocated -N 2 -n 4 sh script
  expect_status 0
  expect_remark rank-outside-mpi node2
  expect_out "ranks 0-1,3 on node[1-2]: in MPI_Barrier"
}

test_nothing_outlives_a_killed_head() {
  start_slurm
  cat >script <<'SCRIPT'
minirun misbehave -1 during sleep 1234 >job.out &
until [ "$(grep -c about job.out)" = 2 ]; do sleep 0.1; done
kill -KILL $!
touch killed
until [ -e go ]; do sleep 0.1; done
SCRIPT
  start salloc --quiet -N 2 sh script
  eventually test -e killed
  # While the allocation lasts, since Slurm would clear the nodes at its end.
  eventually none_running 'during sleep 1234'
  touch go
  finish
  expect_status 0
}

says_where_it_is() {
  pkill -USR1 -P "${pid:?}" -x minirun
  grep -q 'ranks 0,2-3.* in MPI_Barrier' err
}

test_slurm_ends_the_job() {
  start_slurm
  start salloc --quiet -N 2 -n 4 minirun --report report.json misbehave 1 during await
  eventually has_lines 1 'about to'
  eventually says_where_it_is
  scancel "$(squeue --noheader --format %i)"
  finish
  expect_finding slurm-ended ""
  expect_report '.findings[0].evidence | any(test("ranks 0,2-3 on node.1-2.: in MPI_Barrier"))' true
  expect_equal "$(grep -c '^error' err)" 1
}

test_the_time_limit_of_a_batch_job() {
  start_slurm
  : >err
  id=$(sbatch --parsable -N 2 -t 10 -o err --wrap "exec minirun --report report.json misbehave 1 during await")
  eventually has_lines 1 'about to' err
  scontrol update job "$id" EndTime=now+1
  eventually test -s report.json
  expect_finding slurm-ended ""
  expect_err "Slurm ended the job at its time limit"
}

# One way to track processes signals them all. The other, like cgroups, misses the ranks.
signals_reach_the_ranks() {
  "$tests/testbed/slurm" 2 "ProctrackType=proctrack/$1"
  build_listener
  start salloc --quiet -N 2 -n 4 minirun ./listener
  eventually has_lines 4 ready
  for signal in USR1 HUP; do scancel --signal=$signal "$(squeue --noheader --format %i)"; done
  expect_once_each 4 "$(pgrep -P "$pid" -x minirun)" USR1 HUP
  touch go
  finish
  expect_status 0

  rm go
  build_saver
  : >out
  id=$(sbatch --parsable -N 2 -n 4 -t 10 -o out --wrap "exec minirun --kill-delay 0.1 ./saver")
  eventually has_lines 4 ready
  scancel "$id"
  let_them_save 4
  eventually none_running 'minirun|saver'
  expect_equal "$(grep -c 'saved after 1 signal' out)" 3
}

test_signals_to_every_process_of_a_step() { signals_reach_the_ranks linuxproc; }
test_signals_to_the_task_of_a_step() { signals_reach_the_ranks pgid; }

test_watching_takes_nothing_from_the_users_step() {
  "$tests/testbed/slurm" 2 SelectTypeParameters=CR_CPU_Memory
  cat >script <<'SCRIPT'
listening() { for pid in $(pgrep -f 'minirun --agent$'); do ls -l "/proc/$pid/fd"; done | grep -c signalfd; }
until [ "$(listening)" -ge 2 ]; do sleep 0.1; done
scancel --signal=USR1 "$SLURM_JOB_ID"
srun --immediate=20 --mpi=pmi2 mistakes receive_first
SCRIPT
  allocated -N 2 -n 4 --mem 1 miniwatch --report report.json sh script
  expect_finding deadlock node1,node2 1,2

  # An older Slurm would count our steps against the user's.
  mkdir old
  printf '#!/bin/sh\necho "$*" >>calls\necho slurm 21.08.5\n' >old/srun
  chmod +x old/srun
  allocated -N 2 -n 4 env PATH="$PWD/old:$PATH" miniwatch --report report.json mpiexec.hydra -launcher ssh -hosts node1:2,node2:2 mistakes receive_first
  expect_finding deadlock node1,node2 1,2
  expect_equal "$(sort -u calls)" --version
}

test_miniwatch_in_front_of_srun() {
  start_slurm
  for program in mistakes{,-debian}; do
    allocated -N 2 -n 4 miniwatch --report report.json srun --mpi=pmi2 "$program" receive_first
    expect_status 70
    expect_finding deadlock node1,node2 1,2
    expect_err mistakes.c:22
  done
  # Every processor is the job's, and its next step must not wait for ours.
  allocated -N 3 -n 6 sh -c 'miniwatch srun --mpi=pmi2 mistakes compute && srun --immediate=20 true'
  expect_status 0
  expect_silence
}

test_a_launcher_whose_step_waits_for_the_shell_that_it_runs_in() {
  start_slurm
  # shellcheck disable=SC2016 # the task's shell expands them
  local shell=(srun -N 2 -n 4 sh -c '[ "$SLURM_PROCID" = 0 ] || exec sleep 7777; "$@"; scancel "$SLURM_JOB_ID"' -)
  start "${shell[@]}" miniwatch srun --mpi=pmi2 hello
  eventually has_lines 1 'fix .*SLURM_OVERLAP=1' err
  expect_err "srun on node1 waits for Slurm to give it a step"
  scancel --me
  finish
  run "${shell[@]}" env SLURM_OVERLAP=1 miniwatch srun --mpi=pmi2 hello
  expect_out "rank 3 of 4"
}

test_an_inherited_variable_of_slurms_is_a_suspect() {
  start_slurm
  cc -shared -fPIC -o libmesh.so -x c - <<<'int mesh;'
  mpicc.mpich "$tests/../examples/hello.c" -o app -L. -Wl,--no-as-needed -lmesh
  export LD_LIBRARY_PATH=$PWD
  allocated -N 2 env SLURM_EXPORT_ENV=NONE miniwatch --trials 160 --report report.json srun --mpi=pmi2 ./app
  expect_report '.findings[0].remedy | [.verified, .unset]' '[true,["SLURM_EXPORT_ENV"]]'
  allocated -N 2 miniwatch srun --mpi=pmi2 ./app
  expect_status 0
}

test_miniwatch_at_the_time_limit() {
  start_slurm
  : >err
  id=$(sbatch --parsable -N 2 -n 4 -t 10 -o err --wrap "miniwatch srun --mpi=pmi2 misbehave 1 during await")
  eventually has_lines 1 'about to' err
  eventually sh -c 'pgrep -f "minirun --agent$" | xargs -I PID grep -sc minimpi-board /proc/PID/maps | grep -c 2 | grep -qx 2'
  scontrol update job "$id" EndTime=now+2
  eventually has_lines 1 'ranks 0,2-3 on node.1-2.: in MPI_Barrier' err
}

test_attach_never_mixes_two_jobs_of_one_program() {
  start_slurm
  submit() { sbatch --parsable -N 2 -n 2 -o "$1.out" --wrap "srun --mpi=pmi2 misbehave $2"; }
  healthy=$(submit healthy '-1 during await')
  hung=$(submit hung '1 during kill 19')
  eventually has_lines 2 'about to' healthy.out
  eventually has_lines 1 'about to' hung.out
  run minirun attach --report report.json --job "$hung"
  cat out >>err
  expect_finding rank-stopped node2 1
  run minirun attach --report report.json --job "$healthy.0" misbehave
  expect_success
  expect_report '.snapshot.ranks | length' 2
  run minirun attach --report report.json -hosts node1 misbehave
  cat out >>err
  expect_finding several-jobs ""
  expect_err "minirun attach --job $healthy"
  run minirun attach --job 4242
  expect_status 2
  expect_err "Slurm has no job 4242"
}

test_doctor_as_the_health_check() {
  ln -s "${prefix:?}/bin" /run/testbed/bin
  sed "s|^PATH=|export SLURM_CONF=$SLURM_CONF PATH=/run/testbed/bin:|; s/eth0/data0/" "$tests/../examples/slurm-health-check" >/run/testbed/check
  chmod 755 /run/testbed/check
  for node in 1 2 3; do
    on "node$node" "ip link add data0 type veth peer name v1; ip address add 198.51.100.$node/24 dev data0; ip link set data0 up; ip link set v1 up"
  done
  "$tests/testbed/slurm" 2 HealthCheckProgram=/run/testbed/check HealthCheckInterval=2
  on node2 ip link set data0 down
  eventually sh -c 'sinfo --noheader --list-reasons --format "%N %E" >out && test -s out'
  expect_equal "$(cut -d : -f 1 out)" "node2 no-such-interface"
}
