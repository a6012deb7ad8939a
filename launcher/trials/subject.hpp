// What a trial's hello must have in common with the job: its MPI, its libraries and its
// environment.
#pragma once

#include <map>

#include "diagnosis/model/snapshot.hpp"
#include "launcher/head/job_spec.hpp"

namespace minimpi {

using Variables = std::map<std::string, std::string>;

struct Subject {
  MpiLibrary mpi;
  std::string opened_as;               // a soname if the program names one, or else the path
  std::vector<std::string> libraries;  // the program's others, by soname
  // The program's own, which the loader searches before and after LD_LIBRARY_PATH.
  std::vector<std::string> rpath;
  std::vector<std::string> runpath;
  std::string directory = "/";  // the job's; hello runs in an empty one
  Variables
      outputs;  // that name where something is written, and so must not reach hello as they are
  Variables variables;   // that steer an MPI, from the environment and from the command line
  Variables of_command;  // those of them that the command line sets
  Changes file_lines;    // of the MPI's parameter files here, each as the change that drops it
  std::string program;   // the file that needs the MPI
  // A message of the job's that has not arrived.
  struct Replay {
    int sender;
    int receiver;
    int64_t bytes;
  };
  std::optional<Replay> replay;

  // A library as the loader would take it in the job's directory.
  [[nodiscard]] std::string located(const std::string& library) const;
  // With what a login to the node adds to them.
  [[nodiscard]] Variables variables_on(const NodeRecord& node) const;
  void apply(const Changes& changes, Variables& to) const;
  // Those of `all` that must change for an empty directory, with their new values: what the job
  // read must still be found, and what it wrote must not be written again.
  [[nodiscard]] Variables relocated(const Variables& all) const;
  [[nodiscard]] std::vector<std::string> libraries_after(const Changes& changes) const;
  // What to add to a rank's environment there. A name with no value is to be unset.
  [[nodiscard]] std::vector<std::string> environment_on(const NodeRecord& node,
                                                        const Changes& changes) const;
};

// Nothing unless the job is known to run on another MPI than ours.
std::optional<Subject> subject_of(const JobSpec& spec, const Snapshot& job);
// With no program.
Subject subject_of(const JobSpec& spec, const MpiLibrary& mpi);

// The items of LD_LIBRARY_PATH or LD_PRELOAD.
std::vector<std::string> entries_of(const Variables& variables, const std::string& name);
// Such as UCX_LOG_FILE, I_MPI_DEBUG_OUTPUT or a library's own SOLVER_LOG.
bool names_an_output(std::string_view name, std::string_view value);
// Some part of `name`, between underscores or dashes, begins with one of those.
bool has_word(std::string_view name, std::string_view beginnings);

}  // namespace minimpi
