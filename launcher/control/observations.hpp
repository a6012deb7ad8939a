// What an agent sees of its node and its ranks. All of it ends up in the snapshot.
#pragma once

#include "common/limits.hpp"
#include "common/phase.hpp"
#include "common/rank_messages.hpp"
#include "launcher/control/exit.hpp"
#include "launcher/control/outside_view.hpp"

namespace minimpi {

struct NodeFacts {
  std::string hostname;
  std::string kernel;
  std::string boot_id;     // the same for containers that share a machine's processors
  std::string network_id;  // the same only for one network stack
  int processors = 0;
  std::string user;
  std::string agent_build;
  std::string started_by;  // the daemon from which the agent has its limits
  std::string ssh_client;  // the head's address, as this node sees it
  int ptrace_scope = 0;
  MINIMPI_FIELDS(hostname, kernel, boot_id, network_id, processors, user, agent_build, started_by,
                 ssh_client, ptrace_scope)
};

struct CallState {
  std::string name;
  std::optional<int> peer;
  std::optional<int> tag;
  std::optional<int64_t> bytes;
  bool sending = false;
  std::optional<int> root;
  int64_t communicator = 0;  // the same at all its members, and 0 for the world
  MINIMPI_FIELDS(name, peer, tag, bytes, sending, root, communicator)
};

struct ProcessState {
  int pid = 0;
  std::string name;
  std::string state;  // as ps shows it: R, S, D, T
  std::string wait_channel;
  Seconds cpu_seconds = 0;
  uint64_t bytes_read = 0;
  MINIMPI_FIELDS(pid, name, state, wait_channel, cpu_seconds, bytes_read)

  [[nodiscard]] bool runnable() const { return state == "R"; }
};

struct LibraryIdentity {
  std::string path;
  std::string version;
  uint32_t protocol = 0;
  MINIMPI_FIELDS(path, version, protocol)
};

struct Frame {
  std::string module;
  uint64_t offset = 0;
  std::string function;
  std::string file;
  int line = 0;
  MINIMPI_FIELDS(module, offset, function, file, line)
};

struct Stack {
  std::vector<Frame> frames;     // innermost first
  std::string innermost_module;  // but for the C library
  std::string compiler;          // that built it
  int signal = 0;                // if --trace caught one here
  std::optional<Failure> failure;
  std::string call;  // the MPI function that the program had called, if any
  int frames_in_call = 0;
  uint64_t fingerprint = 0;  // of the caller's state: it tells one long call from many short ones
  MINIMPI_FIELDS(frames, innermost_module, compiler, signal, failure, call, frames_in_call,
                 fingerprint)
};

struct Crash {
  int signal = 0;
  uint64_t address = 0;
  std::vector<Frame> frames;  // with no names yet
  MINIMPI_FIELDS(signal, address, frames)
};

struct PhaseEntry {
  Phase phase = Phase::login;
  Seconds at = 0;  // since the node's agent was told to launch
  MINIMPI_FIELDS(phase, at)
};

struct RankState {
  int rank = 0;
  Phase phase = Phase::login;
  std::vector<PhaseEntry> timeline;
  bool is_mpi = false;
  std::optional<LibraryIdentity> library;
  Software software;
  std::optional<std::string> foreign_mpi;  // what it uses that minirun cannot serve
  ProcessState process;

  std::optional<CallState> call;  // the latest
  bool waiting = false;           // inside it
  uint32_t attention = 0;
  std::vector<LinkReport> links;  // those that are not up
  std::vector<Failure> fallbacks;

  std::optional<Failure> exec_failure;
  std::optional<Abort> abort;
  std::optional<Crash> crash;
  bool departed = false;  // its MPI process is gone, though a wrapper may live on
  std::optional<Exit> exit;
  // If it writes no board. Its phase is then `ready` from its first word to the PMI server.
  std::optional<OutsideView> outside;
  std::optional<BlockedReport> blocked;
  MINIMPI_FIELDS(rank, phase, timeline, is_mpi, library, software, foreign_mpi, process, call,
                 waiting, attention, links, fallbacks, exec_failure, abort, crash, departed, exit,
                 outside, blocked)

  [[nodiscard]] bool ended() const {
    return exit || departed || abort || exec_failure || foreign_mpi;
  }
  [[nodiscard]] bool stopped() const {
    return !ended() && (process.state == "T" || process.state == "t");
  }
};

}  // namespace minimpi
