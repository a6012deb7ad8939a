// What came of trials: runs of a built-in hello on the job's own MPI, with one change or another.
#pragma once

#include "common/clock.hpp"
#include "common/finding.hpp"
#include "diagnosis/model/process_facts.hpp"

namespace minimpi {

MINIMPI_ENUM(ChangeKind, unset, set, drop_entry, unlink, raise, leave_out, add_option, drop_line)

// | kind                  | name                            | value            |
// | unset, set            | a variable                      | its old, its new |
// | drop_entry            | LD_LIBRARY_PATH or LD_PRELOAD   | one of its items |
// | unlink                | a library of the program's      |                  |
// | raise                 | a resource limit                | ulimit's option  |
// | leave_out, add_option | an option, up to its last value | that value       |
// | drop_line             | the variable that it stands for | the line's value |
struct Change {
  ChangeKind kind = ChangeKind::unset;
  std::string name;
  std::string value;
  std::string path;  // of the parameter file that has the line
  MINIMPI_FIELDS(kind, name, value, path)

  auto operator<=>(const Change&) const = default;
  [[nodiscard]] bool is_launchers_limit() const {
    return kind == ChangeKind::raise && value == "n";
  }
  // "--mca btl sm,self", or "--mpi=none".
  [[nodiscard]] std::string as_option() const {
    return name + (value.empty() || name.ends_with('=') ? "" : " ") + value;
  }
};
using Changes = std::vector<Change>;

// passes: hello does, as it is. cured: it passes only with `Trials::cure`.
MINIMPI_ENUM(TrialOutcome, undetermined, passes, fails, cured)

inline constexpr const char* kTrialsInterrupted = "it was interrupted";

// What minirun found wrong with a hello of its own, where another launcher's showed nothing.
struct HelloDiagnosis {
  std::string summary;
  std::vector<int> nodes;
  std::vector<std::string> evidence;
  std::string fix;
  MINIMPI_FIELDS(summary, nodes, evidence, fix)
};

struct Trials {
  MpiLibrary mpi;
  TrialOutcome outcome = TrialOutcome::undetermined;
  std::vector<int> nodes;       // on which it fails, or else the most on which it has passed
  bool with_libraries = false;  // the program's, and its preloads
  std::string failure;          // of hello as it is
  Seconds hung_for = 0;         // if that failure was only not to finish in time
  Changes cure;
  std::optional<Remedy> remedy;    // if no part of the cure would do
  std::vector<int> set_by_logins;  // the nodes whose start-up files set what the cure takes away
  bool set_by_command = false;     // the job's own command line does
  Changes ruled_out;               // every change that was part of a trial that still failed
  std::string cut_short;           // why, if the search did not end by itself
  int runs = 0;
  Seconds seconds = 0;
  bool beside = false;                    // the job was still there
  std::optional<int64_t> replayed_bytes;  // of a message of the job's, which hello sent too
  // If they went through the user's launcher.
  std::string launcher;
  std::string forwarding;  // how it must be told to pass on a variable; NAME and VALUE stand for it
  bool launcher_is_at_fault = false;  // hello passes under minirun, with every rank where it was
  std::optional<HelloDiagnosis> diagnosis;
  MINIMPI_FIELDS(mpi, outcome, nodes, with_libraries, failure, hung_for, cure, remedy,
                 set_by_logins, set_by_command, ruled_out, cut_short, runs, seconds, beside,
                 launcher, forwarding, launcher_is_at_fault, diagnosis, replayed_bytes)
};

}  // namespace minimpi
