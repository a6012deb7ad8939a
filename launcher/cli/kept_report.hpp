// The report that a site keeps of a command that had a finding, or ran out of time.
//
// It is written as things happen: once a batch script has died at its time limit, Slurm kills
// what is left of it at once. Whatever goes wrong with the folder, the job hears nothing of it.
#pragma once

#include <filesystem>

#include "diagnosis/model/snapshot.hpp"
#include "launcher/cli/options.hpp"

namespace minimpi {

class KeptReport {
 public:
  explicit KeptReport(std::filesystem::path folder) : folder_(std::move(folder)) {}

  void keep(const Options& options, const Snapshot& job);
  // The command has ended.
  void finish(const Options& options, const Snapshot& job);

 private:
  void claim_name(const Snapshot& job);

  std::filesystem::path folder_;
  std::string file_;  // once it is ours
  bool had_error_ = false;
  bool had_finding_ = false;
};

}  // namespace minimpi
