# shellcheck shell=bash
# Shared by examples/quickstart, tests/run and bench/run: packages, root and the build.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build
# The guests' kernel and the peer MPIs, which are slow to get.
export TESTBED_CACHE=${TESTBED_CACHE:-$build/cache}
PATH=$PATH:/usr/sbin

# shellcheck disable=SC2034 # each script uses some of these
{
  build_packages=(cmake make g++ pkg-config libibverbs-dev librdmacm-dev libhwloc-dev libfmt-dev
    nlohmann-json3-dev libdw-dev libelf-dev)
  namespace_packages=(openssh-server openssh-client iproute2 nftables procps)
  guest_packages=("${namespace_packages[@]}" qemu-system-x86 busybox-static kmod cpio xz-utils
    ibverbs-providers gcc-12 libelf1)
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo --preserve-env=TESTBED_CACHE,ASAN_OPTIONS,UBSAN_OPTIONS env "PATH=$PATH" "$@"; fi
}

install_packages() {
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  mapfile -t missing < <(printf '%s\n' "${missing[@]}" | sort -u)
  echo "Installing ${missing[*]}"
  as_root apt-get -qq update
  as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "${missing[@]}" >/dev/null
}

# Builds, and installs into a prefix. Further arguments go to cmake.
build_into() {
  echo "Building in $build"
  cmake -S "$root" -B "$build" "${@:2}" >/dev/null
  cmake --build "$build" --parallel "$(nproc)" >"$build/log" 2>&1 || { cat "$build/log" >&2 && return 1; }
  cmake --install "$build" --prefix "$1" >/dev/null
}

# From here on, builds are Clang's with AddressSanitizer and UBSan, in a directory of their own.
use_sanitizers() {
  build=$build/sanitized
  export MINIMPI_CC='clang -fsanitize=address,undefined' MINIMPI_CXX='clang++ -fsanitize=address,undefined'
  cmake -S "$root" -B "$build" -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DMINIMPI_SANITIZE=ON \
    -DCMAKE_COMPILE_WARNING_AS_ERROR=ON >/dev/null
}

# Installs conda-forge's mpich, mvapich, openmpi or mpi4py into $TESTBED_CACHE/peers/NAME.
install_peer() {
  local -A wanted=([mpich]=mpich=5 [mvapich]=mvapich=4.1 [openmpi]=openmpi=5
    [mpi4py]='mpi4py=4.1 mpich=5 python=3.12')
  local prefix=$TESTBED_CACHE/peers/$1 specs
  read -ra specs <<<"${wanted[$1]}"
  [[ -e $prefix/include/mpi.h ]] && return
  echo "Installing $1 from conda-forge"
  micromamba create --quiet --yes --root-prefix "$TESTBED_CACHE/conda" --prefix "$prefix" \
    --channel conda-forge "${specs[@]}" >/dev/null
}

# Their own mpicc wants conda's compiler.
compile_with_peer() {
  local prefix=$TESTBED_CACHE/peers/$1
  cc "${@:2}" -I"$prefix/include" -L"$prefix/lib" -Xlinker -rpath -Xlinker "$prefix/lib" -lmpi
}
