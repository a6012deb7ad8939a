# shellcheck shell=bash
# on: machine unsanitized

hello=${tests:?}/../examples/hello.c

runs_on_minimpi() {
  job -np 2 "$1"
  expect_lines "rank "{0,1}" of 2 on $HOSTNAME"
  expect_report '.snapshot.ranks[1].state.library.path' "\"${prefix:?}/lib/libminimpi.so.1\""
}

test_cmake_finds_it_through_the_wrappers() {
  cp "$hello" hello.c
  cp "$hello" hello.cpp
  cat >CMakeLists.txt <<'PROJECT'
cmake_minimum_required(VERSION 3.10)
project(hello C CXX)
find_package(MPI 3.1 REQUIRED)
add_executable(in_c hello.c)
target_link_libraries(in_c MPI::MPI_C)
add_executable(in_cxx hello.cpp)
target_link_libraries(in_cxx MPI::MPI_CXX)
PROJECT
  cmake -B build -DMPI_C_COMPILER=minicc -DMPI_CXX_COMPILER=minicxx
  cmake --build build
  runs_on_minimpi build/in_c
  runs_on_minimpi build/in_cxx
}

test_pkg_config() {
  # Without -r, read undoes the escaping of the space in the prefix.
  # shellcheck disable=SC2162
  read -a flags < <(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs minimpi)
  cc "$hello" "${flags[@]}" -o hello
  runs_on_minimpi ./hello
}
