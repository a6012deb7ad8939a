// What the head and an agent say to each other, over ssh's standard input and output.
#pragma once

#include "diagnosis/model/launch_record.hpp"
#include "diagnosis/model/probes.hpp"
#include "diagnosis/model/profile.hpp"
#include "diagnosis/model/status.hpp"

namespace minimpi {

// The agent speaks first, with a line that is frozen in this form: MARKER PROTOCOL VERSION PATH.
// Whatever comes before it is a shell's start-up file talking. Frames follow it, NodeFacts first.
inline constexpr std::string_view kAgentMarker = "\nminimpi-agent ";
inline constexpr const char* kAgentOption = "--agent";

// Output and input may run only this far ahead of their reader, so that a flood or a stalled pager
// never stands between control messages. Those need no credit.
inline constexpr size_t kStreamWindow = 256 << 10;

MINIMPI_ENUM(Stream, out, err, in)

struct Program {
  std::vector<std::string> arguments;
  std::vector<std::string> environment;  // added to the job's; a bare name is unset
  std::string directory;
  int ranks = 0;
  MINIMPI_FIELDS(arguments, environment, directory, ranks)
};

// Its index, which PMI calls the appnum.
inline int program_of_rank(const std::vector<Program>& programs, int rank) {
  int index = 0;
  while (rank >= programs.at(index).ranks) rank -= programs[index++].ranks;
  return index;
}

// What --map-by asks of each node.
struct MapPolicy {
  Binding unit = Binding::none;  // that its ranks are dealt out over
  int ranks_per_unit = 0;        // ppr: each unit takes this many before the next takes any
  int units = 0;                 // ppr: how many the node was taken to have
  int elements_per_rank = 0;     // PE: cores, or hardware threads if ranks are bound to those
  MINIMPI_FIELDS(unit, ranks_per_unit, units, elements_per_rank)
};

struct Launch {
  Secret secret{};
  Roster roster;
  std::vector<Program> programs;
  std::vector<std::string> environment;
  int node = 0;
  int ranks_on_machine = 0;  // those that other agents of the job have already started there
  bool trace = false;
  std::string name;                // the job's, which is no secret
  std::string mpi;                 // the library to swap in, if any
  bool staged = false;             // the programs have come with the agent
  std::vector<std::string> hosts;  // every node's name, in ranges
  MapPolicy map;
  bool report_bindings = false;
  MINIMPI_FIELDS(secret, roster, programs, environment, node, ranks_on_machine, trace, name, mpi,
                 staged, hosts, map, report_bindings)
};

struct PmiPut {
  std::string key;
  std::string value;
  MINIMPI_FIELDS(key, value)
};

// From an agent, all its ranks have come to a PMI barrier. From the head, the whole job has.
struct PmiBarrier {
  std::vector<PmiPut> puts;
  MINIMPI_FIELDS(puts)
};

// For attach and miniwatch. An agent finds processes, and the head says which of them to follow.
struct Search {
  std::string program;                 // empty for any that has an MPI
  std::vector<std::string> variables;  // NAME=VALUE, which every process of the job has
  bool once = false;                   // for attach, whose user is waiting
  // A daemon that ssh has started has none of the variables, but has been told one of these.
  std::vector<uint16_t> launcher_ports;
  bool examines_launcher = false;
  std::string enclosing_step;   // of Slurm's, whose variables all of the command inherits
  bool skips_followed = false;  // the head need not hear again of the ranks that it has
  MINIMPI_FIELDS(program, variables, once, launcher_ports, examines_launcher, enclosing_step,
                 skips_followed)
};

// Tells one job of a command from another.
struct JobKey {
  std::string launch;  // empty if it is not known
  std::string spawn;   // empty unless other ranks have spawned it
  MINIMPI_FIELDS(launch, spawn)

  auto operator<=>(const JobKey&) const = default;
};

struct FoundProcess {
  int pid = 0;
  std::optional<int> rank;  // by its board, or else its launcher's variables
  std::optional<int> size;
  std::optional<int> pmi_descriptor;
  std::string slurm_job;
  std::string slurm_step;
  bool has_library = false;  // an MPI's
  bool recorded = false;
  bool has_begun = false;   // by a board of its own, it has called MPI_Init
  bool is_wrapper = false;  // it has a rank's variables, but no MPI so far
  JobKey job;
  std::optional<uint64_t> waits_at;  // its board's progress, if it is inside an MPI call
  MINIMPI_FIELDS(pid, rank, size, pmi_descriptor, slurm_job, slurm_step, has_library, recorded,
                 has_begun, is_wrapper, job, waits_at)
};

struct Found {
  std::vector<FoundProcess> processes;

  // Where the job's other processes listen, and the calls of any process that go unanswered.
  Descriptors launcher_sockets;
  std::vector<LaunchProcess> launch_processes;
  bool examined = false;
  std::vector<LauncherLogin> logins;
  int skipped = 0;
  MINIMPI_FIELDS(processes, launcher_sockets, launch_processes, examined, logins, skipped)
};

struct FollowRanks {
  std::vector<FoundProcess> processes;  // with their final numbers
  RankLayout layout;                    // once all are known
  bool in_outline = false;
  uint32_t serial = 0;  // by which the head knows news of these from news of earlier processes
  MINIMPI_FIELDS(processes, layout, in_outline, serial)
};

// Empty bytes end the stream.
struct StreamData {
  Stream stream = Stream::out;
  int rank = 0;
  std::string bytes;
  MINIMPI_FIELDS(stream, rank, bytes)
};

struct StreamCredit {
  Stream stream = Stream::out;
  uint64_t bytes = 0;
  MINIMPI_FIELDS(stream, bytes)
};

struct SignalRanks {
  int signal = 0;
  MINIMPI_FIELDS(signal)
};

// The node's ranks have been signalled from outside, by a sender that decides how long they get.
struct RanksSignalled {};

// Asks for a fresh look at every rank. It is answered by a Status, and then Inspected.
struct Inspect {};
struct Inspected {};

// The answer to the head's first message, which shows that the pipe carries more than greetings.
struct Acknowledged {};

// For ranks that have been told in outline.
struct TellInFull {
  std::vector<int> ranks;
  MINIMPI_FIELDS(ranks)
};

struct TakeStack {
  int rank = 0;
  bool caller_only = false;    // will do if that is the user's, and then takes no ptrace
  bool may_interrupt = false;  // the job has failed, so a system call may be cut short
  bool to_keep = false;        // see RankRecord::kept_stack
  MINIMPI_FIELDS(rank, caller_only, may_interrupt, to_keep)
};

struct StackTaken {
  int rank = 0;
  Stack stack;
  bool to_keep = false;
  MINIMPI_FIELDS(rank, stack, to_keep)
};

// Asks the agent to kill all that it started. It answers with the last output, and a Farewell.
struct Stop {
  bool ranks_have_ended = false;
  bool watched_job_is_stopped = false;  // miniwatch is about to end it
  MINIMPI_FIELDS(ranks_have_ended, watched_job_is_stopped)
};

struct Farewell {
  std::vector<ProcessState> survivors;
  MINIMPI_FIELDS(survivors)
};

// Seldom, since they always change.
struct Profiles {
  std::vector<Profile> ranks;
  // In a folded job, the median by time in MPI stands for the node's ranks. Only a few that are far
  // below it are told by themselves.
  std::optional<Profile> of_node;
  MINIMPI_FIELDS(ranks, of_node)
};

// Processes that ranks have left running, and that still hold their output open.
struct OutputHolders {
  std::vector<ProcessState> processes;
  MINIMPI_FIELDS(processes)
};

// What each of the node's ranks gave to a fence.
struct NodeFenceEntry {
  Fence fence = Fence::survey;
  std::vector<std::string> contributions;
  MINIMPI_FIELDS(fence, contributions)
};

using ToAgent =
    std::variant<Launch, FenceRelease, OobMessage, StreamData, StreamCredit, SignalRanks, Inspect,
                 Stop, TakeStack, ProbeOrder, ProbeNote, SurveyOrder, LookUpOrder, PmiBarrier,
                 Search, FollowRanks, CheckProgram, TellInFull>;
// A Failure is the agent's own, and final.
using FromAgent =
    std::variant<NodeFacts, Status, NodeFenceEntry, OobMessage, StreamData, StreamCredit, Inspected,
                 Fallback, Failure, Farewell, Acknowledged, StackTaken, ProbeNote, ProbeResult,
                 SurveyResult, LookUpResult, PmiBarrier, Found, OutputHolders, RanksSignalled,
                 ProgramCheck, Profiles>;

}  // namespace minimpi
