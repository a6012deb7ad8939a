# shellcheck shell=bash
# Shared with bench/planted.

# debians COMMAND...: Debian's Open MPI is only unpacked, so it must be shown Debian's settings. Without
# them it fails some right programs under its own launcher too.
debians() {
  [[ $* != *openmpi4* ]] || local -x OMPI_MCA_mca_base_param_files=${peers:?}/openmpi4/etc/openmpi/openmpi-mca-params.conf
  "$@"
}
