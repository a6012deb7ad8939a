#include "launcher/cli/foreign_options.hpp"

#include <algorithm>

#include "common/text.hpp"

namespace minimpi {
namespace {

struct ForeignOption {
  std::string_view names;
  std::string_view advice;
};

constexpr ForeignOption kForeignOptions[] = {
    // Placement
    {"bynode loadbalance", "use --map-by node"},
    {"byslot", "use --map-by slot"},
    {"bycore", "use --map-by core"},
    {"bysocket", "use --map-by socket"},
    {"ppr", "use --map-by ppr:N:UNIT"},
    {"grr", "use -ppn"},
    {"rank-by",
     "ranks are numbered as they are mapped: neighbours get consecutive ranks from --map-by slot "
     "or ppr:N:UNIT, and --map-by node or socket goes round"},
    {"rankfile rf rankmap",
     "list each rank's host on a line of -hostfile, and bind with --map-by and --bind-to"},
    {"nolocal skip-launch-node", "leave this machine out of -hostfile or -hosts"},
    {"nooversubscribe", "give each host max_slots=N in -hostfile, or use --map-by ppr:N:node"},
    {"default-hostfile", "use -hostfile"},
    {"hosts-group", "use -hosts, which takes ranges such as node[01-16]"},
    {"order-nodes", "list the hosts in the order that you want"},
    {"rmk",
     "leave it out: Slurm's and PBS's allocations are found without it, and -hostfile takes any "
     "other's"},
    {"display-allocation display-devel-map do-not-launch", "use -display-map, or -dry-run"},
    {"config", "use -configfile, with a line of -n N PROGRAM for each program"},
    // Binding
    {"bind-to-core", "use --bind-to core"},
    {"bind-to-socket", "use --bind-to socket"},
    {"bind-to-none", "use --bind-to none"},
    {"binding cpu-bind topolib", "use --bind-to and --map-by, as in --map-by socket:PE=4"},
    {"cpus-per-proc cpus-per-rank depth", "use --map-by slot:PE=N"},
    {"use-hwthread-cpus", "use --bind-to hwthread, with which PE=N counts hardware threads"},
    {"cpu-set cpu-list", "use --bind-to none, and put taskset -c LIST before the program"},
    {"membind", "put numactl before the program"},
    {"gpus-per-proc", "choose the GPU in a wrapper script, by $MPI_LOCALRANKID"},
    // Environment
    {"prefix path", "leave it out: every rank gets this shell's PATH and LD_LIBRARY_PATH"},
    {"gwdir", "use -wdir before the first program"},
    {"genvexcl envexcl", "run minirun under env -u NAME, or use -genvlist"},
    {"preload-binary", "use --stage"},
    {"preload-files",
     "copy the files to the nodes first; --stage sends only the program and its libraries"},
    {"pmixmca", "use -x PMIX_MCA_NAME=VALUE"},
    {"tune am",
     "set Open MPI's parameters with --mca, or Intel MPI's tuning with -genv I_MPI_TUNING_BIN "
     "FILE"},
    {"enable-x", "use -x DISPLAY=HOST:0, since logins do not forward X11"},
    {"localhost disable-hostname-propagation",
     "leave it out: no node calls minirun back, or looks up a name"},
    {"launch-agent", "leave it out: minirun starts its own agents, and --stage sends them"},
    {"rsh r", "leave it out, and log in with ssh; --ssh names another command"},
    {"IB RDMA DAPL OFI TCP PSM PSM2",
     "use --transport verbs or --transport tcp, or set FI_PROVIDER"},
    {"demux pmi-port", "leave it out: minirun has only one way"},
    // Streams
    {"output", "use -tag-output, --output-filename DIR or -outfile-pattern FILE.%r"},
    {"merge-stderr-to-stdout", "put 2>&1 after the command"},
    {"timestamp-output prepend-timestamp", "pipe the output through a filter such as ts"},
    {"prepend-pattern", "use -prepend-rank"},
    {"ordered-output", "leave it out: output always comes in whole lines"},
    {"stdin s",
     "input goes to rank 0 alone; use </dev/null for none, or have the ranks read a file"},
    {"xml xml-file print-all-exitcodes",
     "use --report FILE.json, which has every rank's exit status"},
    {"prot debug-daemons d show-progress", "use --verbose"},
    {"info", "use -version"},
    // What minirun cannot do for a job
    {"gdb debug debugger tv xterm",
     "use --trace for the stack of a crash; for a debugger, keep that launcher and put miniwatch "
     "before it"},
    {"gtool gtoolfile aps mps",
     "put the tool before the program, or keep that launcher and put miniwatch before it"},
    {"check_mpi check-mpi",
     "keep that launcher and put miniwatch before it; both miniwatch and minirun find deadlocks "
     "unasked"},
    {"disable-auto-cleanup enable-recovery continuous with-ft",
     "a job ends with its first failed rank; to outlive one, keep that launcher and put miniwatch "
     "--keep-going before it"},
    {"usize nameserver ompi-server",
     "jobs cannot spawn or connect; keep that launcher and put miniwatch before it"},
};

}  // namespace

std::optional<std::string_view> advice_for_option(std::string_view name) {
  for (const auto& [names, advice] : kForeignOptions) {
    if (std::ranges::count(split(names), name) > 0) return advice;
  }
  return std::nullopt;
}

}  // namespace minimpi
