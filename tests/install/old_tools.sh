# shellcheck shell=bash
# on: machine slow busy unsanitized
# time limit: 3000
# needs: conda:glibc2.28
# The oldest of each thing that docs/install.md names, as far as conda-forge has it.

# shellcheck source=scripts/common.sh
source "${tests:?}/../scripts/common.sh"

test_the_source_builds_with_the_oldest_tools() {
  old=$TESTBED_CACHE/old-tools
  build=$build/old-tools
  conda_environment "$old" gxx_impl_linux-64=11 sysroot_linux-64=2.28 cmake=3.20 fmt=8.0 nlohmann_json=3.9 \
    elfutils=0.176 libhwloc=2.4 rdma-core=53 zlib xz
  export PATH=$old/bin:$PATH PKG_CONFIG_LIBDIR=$old/lib/pkgconfig CC=x86_64-conda-linux-gnu-gcc CXX=x86_64-conda-linux-gnu-g++
  nice cmake -S "$root" -B "$build" -DBUILD_TESTING=OFF -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG= \
    -DCMAKE_PREFIX_PATH="$old" >log 2>&1 || fail "$(tail log)"
  nice cmake --build "$build" --parallel "$(nproc)" >log 2>&1 || fail "$(grep -A 3 error log)"
  cmake --install "$build" --prefix installed >/dev/null
  installed/bin/minicc -g "$tests/programs/misbehave.c" -o misbehave
  run installed/bin/minirun --report report.json --timeout 20 -np 2 ./misbehave 1 during await
  expect_err "error[timeout]"
  expect_report '[.snapshot.ranks[].stack.frames[-1] | [.function, .line > 0]] | unique' '[["main",true]]'
}
