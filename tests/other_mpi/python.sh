# shellcheck shell=bash
# on: namespaces 1 slow
# needs: conda:mpi4py
# Python programs that hang, run by an ordinary user. unit/python_stacks.sh has every release of Python.
# shellcheck source=tests/other_mpi/common.bash
source "${tests:?}/other_mpi/common.bash"
# shellcheck source=tests/faults/stalls.bash
source "$tests/faults/stalls.bash"

python=$peers/mpi4py/bin/python

# The script's own lines start at 3.
write_script() { printf '%s\n' 'from mpi4py import MPI' 'comm = MPI.COMM_WORLD' "$@" >solver.py; }

test_an_uncaught_exception_is_the_cause() {
  write_script 'import atexit, json' 'atexit.register(comm.Barrier)' 'if comm.rank == 1: json.loads("{")' 'comm.recv(source=1)'
  for library in "" --mpi=minimpi; do
    job ${library:+"$library"} -np 2 "$python" solver.py
    expect_finding uncaught-exception localhost 1
    expect_err "raised JSONDecodeError at solver.py:5, in Python's decoder.py:"
    expect_err "python -m mpi4py"
  done
  sed -i '/atexit.register/d' solver.py
  job -np 2 "$python" -m mpi4py solver.py
  expect_finding mpi-abort localhost 1
}

test_an_interrupt_still_ends_the_script_by_its_signal() {
  write_script 'raise KeyboardInterrupt'
  job "$python" solver.py
  expect_report '.snapshot.ranks[0].state | [.exit.signal, .exception.type]' '[2,"KeyboardInterrupt"]'
}

test_one_that_is_caught_or_only_printed_is_not() {
  write_script 'import ctypes' 'try: {}["step"]' 'except KeyError: pass' \
    'ctypes.pythonapi.PyRun_SimpleString(b"1 / 0")' 'comm.recv(source=comm.rank ^ 1)'
  job -np 2 "$python" solver.py
  expect_finding deadlock localhost 0,1
  expect_err ZeroDivisionError
}

test_nor_is_one_that_the_job_has_outlived() {
  write_script 'import sys' 'def go_on(*exception):' '    for step in range(200): comm.Barrier()' \
    '    comm.recv(source=comm.rank ^ 1)' 'sys.excepthook = go_on' 'if comm.rank == 1: 1 / 0' 'go_on()'
  for library in "" --mpi=minimpi; do
    job ${library:+"$library"} -np 2 "$python" solver.py
    expect_finding deadlock localhost 0,1
  done
}

test_the_scripts_line_is_shown_beside_a_packages() {
  mkdir -p site-packages/store
  printf '%s\n' 'def write(comm):' '    comm.Barrier()' >site-packages/store/__init__.py
  write_script 'import store' 'if comm.rank == 0: store.write(comm)' 'comm.recv(source=0)'
  run as_tester minirun --report report.json -x "PYTHONPATH=$PWD/site-packages" -np 2 "$python" solver.py
  expect_finding collective-mismatch localhost
  expect_err "called from solver.py:4, in store's __init__.py:2"
}

test_threads_outside_mpi() {
  write_script 'import threading' 'def fetch():' '    threading.Event().wait()' 'worker = threading.Thread(target=fetch)' \
    'if comm.rank == 1: worker.start(), worker.join()' 'comm.Barrier()'
  begin_stall rank-outside-mpi minirun "${impatient[@]}" -np 2 "$python" solver.py
  end_stall
  expect_err "others wait for rank 1 on localhost, with a thread waiting"
  expect_err "in solver.py:5, in Python's threading.py:"
  expect_err "<module> at solver.py:7"
}
