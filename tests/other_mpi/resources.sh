# shellcheck shell=bash
# on: namespaces 2
# needs: conda:mpich conda:openmpi
# What another MPI needs of its node and of its process.
# shellcheck source=tests/other_mpi/common.bash
source "${tests:?}/other_mpi/common.bash"

build() { cc -g -I"$peers/$1/include" -include mpi.h "${@:2}" -L"$peers/$1/lib" -Wl,-rpath,"$peers/$1/lib:$PWD" -lmpi; }

test_a_small_dev_shm() {
  unset UCX_TLS
  on node2 mount -o remount,size=8m /dev/shm
  job -hosts node2:8 hello-mpich
  expect_finding shm-too-small node2
  expect_err "it holds 8 MiB"
  on node2 "$(jq -r '.findings[0].fix' report.json | grep -o 'mount .*')"
  job -hosts node2:8 hello-mpich
  expect_success
}

test_a_crash_beside_a_small_dev_shm_is_only_a_crash() {
  on node2 mount -o remount,size=24m /dev/shm
  job -hosts node2 misbehave-mpich 0 during crash
  expect_finding rank-crashed node2 0
}

test_two_mpis_in_one_process() {
  echo 'int ranks(void) { int size; MPI_Comm_size(MPI_COMM_WORLD, &size); return size; }' >solver.c
  echo 'int ranks(void); int main(void) { MPI_Init(0, 0); ranks(); return MPI_Finalize(); }' >main.c
  for pair in openmpi,mpich mpich,openmpi; do
    build "${pair#*,}" solver.c -shared -fPIC -o libsolver.so
    build "${pair%,*}" main.c -L. -lsolver -o app
    job -hosts node1,node2 ./app
    expect_report '.findings[0].code' '"two-mpis"'
    expect_err "is needed by $PWD/libsolver.so"
    expect_err "is needed by $PWD/app"
  done
  build mpich solver.c -shared -fPIC -o libsolver.so
  job -hosts node1,node2 ./app
  expect_success
  expect_no_match two-mpis report.json
}
