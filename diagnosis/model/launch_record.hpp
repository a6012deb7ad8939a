// What is seen of another launcher: its processes, its logins, and what it is to start.
#pragma once

#include "diagnosis/model/observations.hpp"

namespace minimpi {

// task: a daemon's child, which may be a rank that has cleared its variables. other: a script, or
// anything else that one of the rest has started.
MINIMPI_ENUM(LaunchRole, other, launcher, daemon, login, task)

struct TcpConnection {
  uint16_t own_port = 0;
  std::string address;
  uint16_t port = 0;
  MINIMPI_FIELDS(own_port, address, port)
};

// A process of the command that is not a rank.
struct LaunchProcess {
  ProcessState process;
  LaunchRole role = LaunchRole::other;
  bool serves_launcher = false;  // it has one of the other roles, or descends from such a process
  std::string host;              // that a login is to
  std::vector<ProcessState> children;
  BlockedOn blocked_on = BlockedOn::unknown;
  std::string object;  // a path, or an address
  std::vector<TcpConnection> connections;
  // These two are known only from an examination.
  std::optional<Stack> stack;
  std::vector<std::string> steps_ahead;  // of an srun that has no step: the job's others
  Seconds blocked_since = 0;             // the job's age then, which the head fills in
  MINIMPI_FIELDS(process, role, serves_launcher, host, children, blocked_on, object, connections,
                 stack, steps_ahead, blocked_since)

  [[nodiscard]] bool stopped() const { return process.state == "T"; }
};

// An ssh by which a launcher starts its daemon.
struct LauncherLogin {
  std::vector<std::string> ssh;  // with those of its options that say how to get there
  std::string user;
  std::string host;
  std::string callback;  // the name at which the daemon is told to find the launcher
  std::string daemon;    // its file, if the login's shell is to run that as it stands
  MINIMPI_FIELDS(ssh, user, host, callback, daemon)
};

// Asks whether a node could start the program.
struct CheckProgram {
  std::string directory;
  std::string program;
  // The launcher may or may not pass these on, so a file counts as missing only if the node's own
  // lists do not have it either.
  std::string search_path;
  std::string library_path;
  std::string daemon;
  std::string withheld_path;  // the launcher's own PATH, if it is known not to pass that on
  MINIMPI_FIELDS(directory, program, search_path, library_path, daemon, withheld_path)
};

struct ProgramCheck {
  std::optional<Failure> failure;
  std::vector<std::string> loader_said;  // of libraries that are missing, or too old
  std::optional<Failure> of_daemon;
  std::string out_of_reach;  // the program's file, if only the withheld PATH leads to it
  MINIMPI_FIELDS(failure, loader_said, of_daemon, out_of_reach)
};

// The launch that a watcher follows. A script may make many.
struct WatchedLaunch {
  std::string launcher;  // its name, if it has been seen to start
  std::string kind;      // the name of its row, if it has one
  std::string program;   // as its line has it
  int pid = 0;           // of the launcher, unless that is the command itself
  Seconds began_at = 0;
  bool is_spawned = false;   // these ranks were started by others of the same launch
  bool has_company = false;  // the command has other launches at this moment
  // Its start needs no look: it has a watcher of its own, or is over and has not been seen to fail,
  // or its files have been removed since.
  bool is_settled = false;
  // It is an srun outside any allocation. It may wait in the queue, and has a watcher of its own.
  bool has_own_job = false;
  bool is_unasked = false;  // the site has it watched, and not its user
  Seconds timeout = 0;  // after which the launcher itself ends the job, if it has been given one
  // If it has spawned ranks, or is spawned: how long those others have all waited in MPI.
  std::optional<Seconds> relatives_still_for;
  MINIMPI_FIELDS(launcher, kind, program, pid, began_at, is_spawned, has_company, is_settled,
                 relatives_still_for, has_own_job, is_unasked, timeout)
};

}  // namespace minimpi
