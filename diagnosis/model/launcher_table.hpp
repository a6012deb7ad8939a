// All that differs from one launcher to another, for miniwatch and its trials.
#pragma once

#include <span>

#include "diagnosis/model/launch_record.hpp"

namespace minimpi {

// How a variable gets from a launcher to its ranks.
enum class Forwarding { by_itself, by_option, by_assignment };

struct LauncherRow {
  std::string_view name;
  // How its file is recognised: by its name, a library that it needs, or one of its constants.
  std::string_view file_name;
  std::string_view library;
  std::string_view constant;

  Forwarding forwarding = Forwarding::by_itself;
  bool refuses_x_beside_a_list = false;  // Open MPI's mca_base_env_list
  bool tells_nodes_by_hostname = false;
  int status_if_not_found = 0;  // its own, when a node cannot find the program; 0 if it has none
  // For trials: options that are each worth a try, parted by semicolons. INTERFACE stands for one
  // that the nodes share, and PREFIX for where the launcher is installed.
  std::string_view other_ways;
  std::string_view trace_option;  // that has it say what it does
};

// What makes a launcher end its job after that many seconds: Open MPI's option, or else the last of
// these variables that is set. Most launchers read the first, and Intel MPI the others too.
inline constexpr std::string_view kLauncherTimeoutOption = "timeout";
inline constexpr const char* kLauncherTimeoutVariables[] = {"MPIEXEC_TIMEOUT", "I_MPI_JOB_TIMEOUT",
                                                            "I_MPI_MPIEXEC_TIMEOUT"};

// The more specific come first.
std::span<const LauncherRow> launcher_table();
// A row with no name stands for one that is not known.
const LauncherRow& launcher_named(std::string_view name);

// Such as mpirun, mpiexec.hydra or srun.
bool names_a_launcher(std::string_view word);
// Its place in a command, which `env` or `time` may begin. 0 if no word is known as one.
size_t launcher_in(const std::vector<std::string>& command);
// Such as orted or hydra_pmi_proxy.
bool names_a_daemon(std::string_view word);
// One of the words of a shell's command does.
bool runs_a_daemon(std::string_view command);

// Nothing unless this is an ssh that starts such a daemon. It runs in `directory`.
std::optional<LauncherLogin> launcher_login_in(const std::vector<std::string>& words,
                                               const std::string& directory);

}  // namespace minimpi
