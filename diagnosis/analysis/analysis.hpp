// What follows from a snapshot: waits, paths and progress, worked out once for rules and policy.
#pragma once

#include "diagnosis/analysis/holdups.hpp"
#include "diagnosis/analysis/paths.hpp"
#include "diagnosis/analysis/waits.hpp"

namespace minimpi {

// It points into the snapshot, and is of no use once that has changed.
struct Analysis {
  explicit Analysis(const Snapshot& snapshot) : Analysis(snapshot, nullptr) {}
  // For a job that goes on. It first brings the snapshot's awaited paths and probes up to date.
  static Analysis of_next_pass(Snapshot& job) { return {job, &job}; }

  const Snapshot& job;

  // See progress.hpp.
  Seconds still_for;
  Seconds everyone_held_for;
  Seconds stalled_in_init_for;
  // In start-up or after it.
  [[nodiscard]] Seconds held_for() const {
    return std::max(everyone_held_for, stalled_in_init_for);
  }

  Waits waits;
  Holdups holdups;
  // The ranks whose end is a failure of the job, earliest first.
  std::vector<int> casualties;

  // Something hints at the network, but it takes the nodes' inventories to tell which path.
  bool needs_inventories = false;
  // The verdict on the paths needs every first probe of them.
  bool probes_are_pending = false;
  std::vector<Paths> paths;         // by rail
  std::vector<Fault> faults;        // those that hold the job up; for doctor, all
  std::vector<Obstacle> obstacles;  // by node; empty if the nodes have agreed, or have yet to try

 private:
  Analysis(const Snapshot& snapshot, Snapshot* tracked);
};

}  // namespace minimpi
