# shellcheck shell=bash
# on: namespaces 2
# needs: conda:mpich conda:mvapich
# shellcheck source=tests/other_mpi/common.bash
source "${tests:?}/other_mpi/common.bash"

expect_library() {
  expect_success
  expect_lines "$1" "$1"
  expect_err "note[library-swapped]: every rank runs on $1"
}

build_teller() {
  echo '#include <mpi.h>
    #include <stdio.h>
    int main(void) {
      char text[MPI_MAX_LIBRARY_VERSION_STRING], name[20];
      int length;
      MPI_Init(NULL, NULL);
      MPI_Get_library_version(text, &length);
      sscanf(text, "%19s", name);
      puts(name);
      return MPI_Finalize();
    }' >tell.c
  "$@" tell.c -o tell
}

test_any_of_their_binaries_runs_on_minimpi_rpath_or_not() {
  for link in "-L$mpich/lib -Wl,--disable-new-dtags,-rpath,$mpich/lib -lmpi" \
    "-L$mvapich/lib -Wl,--enable-new-dtags,-rpath,$mvapich/lib -lmpi" -lmpich; do
    # shellcheck disable=SC2086 # several words
    build_teller cc -I"$mpich/include" -Wl,--no-as-needed $link
    job --mpi minimpi -hosts node1,node2 sh -c './tell; true'
    expect_library minimpi
  done
}

test_our_binary_runs_on_each_of_theirs() {
  build_teller minicc
  job --mpi "$mvapich" -hosts node1,node2 ./tell
  expect_library MVAPICH
  job --mpi "$mpich/" -hosts node1,node2 ./tell
  expect_library MPICH
  job --mpi /usr -np 2 ./tell
  expect_library MPICH
  job --mpi LINKED -np 2 ./tell
  expect_lines minimpi minimpi
}

test_a_swap_that_does_not_take_is_an_error() {
  job --mpi minimpi -np 2 env -u LD_PRELOAD hello-mpich
  expect_status 70
  expect_finding library-not-swapped localhost
  expect_err "answered by MPICH 5."
  job --mpi "$mvapich" -np 2 env -u LD_PRELOAD hello
  expect_finding library-not-swapped localhost
  expect_err "answered by minimpi"
  job --mpi minimpi -np 2 true
  expect_remark library-not-swapped localhost
}

test_a_prefix_with_no_mpi_is_refused() {
  run minirun --mpi /nowhere hello
  expect_status 2
  expect_err "there is no MPICH or MVAPICH in /nowhere"
  mkdir -p open/lib && touch open/lib/libmpi.so.40
  run minirun compare --with open hello
  expect_status 2
  expect_err "holds Open MPI"
}

test_calls_that_we_lack_are_listed_before_the_job() {
  mkdir lib
  echo '#include <mpi.h>
    #pragma weak MPI_Recv_c
    int unused(MPI_Win window) { return MPI_Recv_c ? 0 : PMPI_Win_fence(0, window) + MPI_Barrier(MPI_COMM_WORLD); }' >solver.c
  echo '#include <mpi.h>
    #include <stdio.h>
    int unused(MPI_Win);
    int main(int argc, char** argv) {
      perror("begun");
      MPI_Init(0, 0);
      if (argc > 1) unused(MPI_Send_c(0, 0, MPI_INT, 0, 0, MPI_COMM_WORLD) + MPI_T_pvar_get_num(&argc));
      return MPI_Finalize();
    }' >main.c
  theirs=(-I"$mpich/include" -L"$mpich/lib" "-Wl,-rpath,$mpich/lib" -lmpi)
  cc -shared -fPIC solver.c "${theirs[@]}" -o lib/libsolver.so
  cc main.c -Llib -lsolver "${theirs[@]}" -o main
  job --mpi minimpi -x "LD_LIBRARY_PATH=$PWD/lib" -np 2 nice ./main
  expect_success
  expect_equal "$(head -n 3 err)" "note[calls-missing]: the program imports 3 MPI calls that minimpi lacks
  seen    main: MPI_Send_c, MPI_T_pvar_get_num
          libsolver.so: MPI_Win_fence"
  expect_equal "$(grep -c calls-missing err)" 1
  run minirun explain report.json
  expect_out "libsolver.so: MPI_Win_fence"

  job --mpi "$mpich" -x "LD_LIBRARY_PATH=$PWD/lib" ./main
  expect_no_match calls-missing err report.json
  job --mpi minimpi hello-mpich
  expect_no_match calls-missing err report.json
}

test_a_program_that_spawns_is_not_sent_to_another_library() {
  echo '#include <mpi.h>
    int main(void) {
      MPI_Comm children;
      MPI_Init(0, 0);
      MPI_Comm_spawn("true", MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children, MPI_ERRCODES_IGNORE);
      return MPI_Finalize();
    }' >parent.c
  cc parent.c -o parent -I"$mpich/include" -L"$mpich/lib" -Wl,-rpath,"$mpich/lib" -lmpi
  job ./parent
  expect_finding foreign-mpi localhost 0
  expect_err "rank 0 on localhost asked for MPI_Comm_spawn"
  expect_no_match -e --mpi err
  job --mpi minimpi ./parent
  expect_finding mpi-error localhost 0
  expect_err "run it on an MPI that has this call"
}
