# shellcheck shell=bash
# Shared by examples/quickstart, tests/run and bench/run: packages, root and the build.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build
cmake_options=()
# The guests' kernel and the peer MPIs, which are slow to get.
export TESTBED_CACHE=${TESTBED_CACHE:-$build/cache}
PATH=$PATH:/usr/sbin

# shellcheck disable=SC2034 # each script uses some of these
{
  build_packages=(cmake make g++ pkg-config libibverbs-dev librdmacm-dev libhwloc-dev libfmt-dev
    nlohmann-json3-dev libdw-dev libelf-dev libpmix-dev)
  lint_packages=(clang clang-format clang-tidy shellcheck mypy git jq catch2)
  namespace_packages=(openssh-server openssh-client iproute2 nftables procps)
  guest_packages=("${namespace_packages[@]}" qemu-system-x86 busybox-static kmod cpio xz-utils
    ibverbs-providers gcc-12 libelf1)
}

as_root() {
  local kept=TESTBED_CACHE,ASAN_OPTIONS,UBSAN_OPTIONS,MINIMPI_CC,MINIMPI_CXX,SEED
  if ((EUID == 0)); then "$@"; else sudo --preserve-env=$kept env "PATH=$PATH" "$@"; fi
}

# timed FILE NAME COMMAND... adds a line to the file, of when the command ran and what it cost.
timed() {
  local TIMEFORMAT="$2: from $SECONDS s, for %0R s, with %0U + %0S s of processor time"
  { time "${@:3}" 2>&3 3>&-; } 3>&2 2>>"$1"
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
  cmake -S "$root" -B "$build" "${cmake_options[@]}" "${@:2}" >/dev/null
  cmake --build "$build" --parallel "$(nproc)" >"$build/log" 2>&1 || { cat "$build/log" >&2 && return 1; }
  cmake --install "$build" --prefix "$1" >/dev/null
}

# From here on, builds are Clang's with AddressSanitizer and UBSan, in a directory of their own.
use_sanitizers() {
  build=$build/sanitized
  export MINIMPI_CC='clang -fsanitize=address,undefined' MINIMPI_CXX='clang++ -fsanitize=address,undefined'
  cmake_options=(-DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DMINIMPI_SANITIZE=ON)
}

# conda_environment PREFIX ARGUMENT... makes it from conda-forge, unless it is there with those very arguments.
conda_environment() {
  [[ ! -e $1/asked-for || $(<"$1/asked-for") != "${*:2}" ]] || return 0
  echo "Installing ${*:2} from conda-forge"
  rm -rf "$1"
  micromamba create --quiet --yes --root-prefix "$TESTBED_CACHE/conda" --prefix "$1" --channel conda-forge "${@:2}" >/dev/null
  echo "${*:2}" >"$1/asked-for"
}

# Installs a peer into $TESTBED_CACHE/peers/NAME: conda-forge's mpich, mvapich, openmpi, impi, mpi4py,
# hypre, openssh, jq, ruff, apptainer, lmod, glibc2.17, glibc2.28, py-spy, python3.9 to python3.14, or the
# free-threaded python3.13t or python3.14t; Debian's openmpi4; or the source of Debian's hpcc.
install_peer() {
  local -A wanted=([mpich]=mpich=5 [mvapich]=mvapich=4.1 [openmpi]=openmpi=5 [impi]=impi_rt=2021.17
    [mpi4py]='mpi4py=4.1 mpich=5 python=3.12' [hypre]='hypre=2.32=mpi_mpich*' [openssh]=openssh=10
    [jq]='jq>=1.7' [ruff]=ruff [apptainer]=apptainer=1.4 [lmod]=lmod
    [glibc2.17]=sysroot_linux-64=2.17 [glibc2.28]=sysroot_linux-64=2.28 [py-spy]=py-spy=0.4.2
    [python3.9]=python=3.9 [python3.10]=python=3.10 [python3.11]=python=3.11 [python3.12]=python=3.12
    [python3.13]='python=3.13 python_abi=*=*_cp313' [python3.13t]=python-freethreading=3.13
    [python3.14]='python=3.14 python_abi=*=*_cp314' [python3.14t]=python-freethreading=3.14)
  local prefix=$TESTBED_CACHE/peers/$1 specs
  [[ $1 != hpcc ]] || { download_source "$1" "$prefix" && return; }
  [[ $1 != openmpi4 ]] || install_packages libopenmpi3 openmpi-common
  [[ -e $prefix/lib/libmpi.so || -e $prefix/bin/sshd || -e $prefix/bin/$1 || -d $prefix/$1 ]] && return
  [[ $1 == glibc* && -e $prefix/x86_64-conda-linux-gnu/sysroot ]] && return
  [[ $1 != openmpi4 ]] || { unpack_open_mpi "$prefix" && return; }
  read -ra specs <<<"${wanted[$1]}"
  echo "Installing $1 from conda-forge"
  micromamba create --quiet --yes --root-prefix "$TESTBED_CACHE/conda" --prefix "$prefix" \
    --channel conda-forge "${specs[@]}" >/dev/null
}

# download_source PACKAGE DIRECTORY gets the upstream archive of a Debian source package. It keeps
# apt lists of its own, so that the system need not have deb-src lines.
download_source() (
  compgen -G "$2/$1_*.orig.tar.*" >/dev/null && exit
  echo "Downloading the source of Debian's $1"
  mkdir -p "$2/apt/lists/partial" && cd "$2" || exit
  # shellcheck disable=SC2016 # apt's own variables
  apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Label: Debian' | sort -u >apt/sources.list
  own=(-qq -o "Dir::Etc::SourceList=$2/apt/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$2/apt/lists"
    -o "Dir::Cache=$2/apt" -o "APT::Sandbox::User=$(id -un)")
  apt-get "${own[@]}" update && apt-get "${own[@]}" source --download-only --tar-only "$1" >/dev/null && rm -r apt
)

# Installed, these two packages would take over the system's mpicc, mpiexec and libmpi.so.
unpack_open_mpi() (
  echo "Unpacking Debian's Open MPI"
  mkdir -p "$1/lib" && cd "$1" && apt-get -qq download libopenmpi-dev openmpi-bin || exit
  for package in ./*.deb; do dpkg-deb --extract "$package" . && rm "$package" || exit; done
  ln -sfn usr/bin bin && ln -sfn usr/lib/*/openmpi/include include && ln -sf /usr/lib/*/libmpi.so.40 lib/libmpi.so
)

# Their own mpicc wants conda's compiler. Intel's package has no mpi.h, and Debian's MPICH's fits it.
compile_with_peer() {
  local prefix=$TESTBED_CACHE/peers/$1
  local headers=$prefix/include
  [[ $1 != impi ]] || headers=$(pkg-config --variable=includedir mpich)
  cc "${@:2}" -I"$headers" -L"$prefix/lib" -Xlinker -rpath -Xlinker "$prefix/lib" -lmpi
}
