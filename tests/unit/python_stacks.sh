# shellcheck shell=bash
# on: namespaces 1
# needs: python3 conda:python3.9 conda:python3.10 conda:python3.11 conda:python3.12 conda:python3.13 conda:python3.14 conda:python3.13t conda:python3.14t conda:py-spy
# The Python stacks that an ordinary user reads from outside are those that Python itself and py-spy see.

peers=${stage:?}/peers

# Leaves python_threads.py running as $target, and its stacks in `ours`: read_stacks COMMAND...
read_stacks() {
  cp "${tests:?}/unit/python_threads.py" .
  start "$@" python_threads.py
  eventually has_printed_or_ended
  target=$(<out)
  [[ -n $target ]] || fail "Python has ended"
  as_tester python_stacks "$target" >ours
  diff own ours || fail "Python sees other stacks"
  expect_equal "$(cut -f 1 ours | uniq | wc -l)" 7
}

has_printed_or_ended() { [[ -s out || ! -e /proc/${pid:?} ]]; }

end_python() {
  kill -KILL "$target"
  finish
}

# Before 3.11, py-spy learns a thread's id only by stopping it. So stacks are compared without ids, a line each.
# It also shows the shim under an __init__ in 3.13, which Python does not.
expect_py_spy_to_agree() {
  as_tester "$peers/py-spy/bin/py-spy" dump --json --nonblocking --pid "$target" >spied
  jq -r '.[] | [.frames[] | select(.filename != "__init__")][:256] | map(.name, .filename, .line) | @tsv' spied | sort >theirs
  awk -F '\t' '{ stack[$1] = stack[$1] FS $2 FS $3 FS $4 } END { for (id in stack) print substr(stack[id], 2) }' ours |
    sort | diff theirs - || fail "py-spy sees other stacks"
}

test_each_release() {
  for python in "$peers"/python3.{9,10,11,12,13,14}/bin/python /usr/bin/python3; do
    read_stacks as_tester "$python"
    expect_py_spy_to_agree
    end_python
  done
}

# py-spy cannot read these.
test_free_threaded_releases() {
  for python in "$peers"/python3.{13,14}t/bin/python; do
    read_stacks as_tester "$python"
    end_python
  done
}

# The threads have other ids inside, and the library is at a path where we have nothing.
test_libpython_in_a_container() {
  mkdir inside
  echo 'int Py_BytesMain(int, char**); int main(int count, char** words) { return Py_BytesMain(count, words); }' >host.c
  for release in 3.9 3.12 3.14; do
    cc host.c -o host -L"$peers/python$release/lib" -l"python$release" -Wl,-rpath,"$PWD/inside/lib"
    # shellcheck disable=SC2016 # expanded by the inner shell
    read_stacks unshare --mount --pid --fork sh -c 'mount --bind "$0" inside && exec "$@"' "$peers/python$release" \
      setpriv --reuid 4321 --regid 4321 --clear-groups env "PYTHONHOME=$PWD/inside" ./host
    end_python
  done
}

test_nothing_from_other_programs_or_other_users() {
  expect_nothing_from python_stacks $$
  start /usr/bin/python3 -c 'import signal; print("ready", flush=True); signal.pause()'
  eventually has_lines 1 ready
  expect_equal "$(python_stacks "$pid")" "$pid"$'\t<module>\t<string>\t1'
  expect_nothing_from as_tester python_stacks "$pid"
  kill "$pid"
  finish
  expect_nothing_from python_stacks "$pid"
}
