#include "launcher/diagnosis/describe.hpp"

namespace minimpi {
namespace {

constexpr size_t kFramesShown = 8;

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string describe_stack(const Stack& stack) {
  if (stack.failure) {
    return "no stack could be taken, so the above is from /proc: " + stack.failure->text();
  }
  std::string text = "stack:";
  const size_t count = stack.frames.size();
  for (size_t i = 0; i < count; ++i) {
    const Frame& frame = stack.frames[i];
    // The ends matter most: what it was doing, and where the program asked for it.
    if (count > kFramesShown && i >= kFramesShown - 3 && i + 2 < count) {
      if (i == kFramesShown - 3) text += "\n  ...";
      continue;
    }
    text += "\n  " + (frame.function.empty() ? fmt::format("{:#x}", frame.offset) : frame.function);
    text += frame.file.empty() ? fmt::format(" in {}", base_name(frame.module))
                               : fmt::format(" at {}:{}", base_name(frame.file), frame.line);
  }
  return text;
}

}  // namespace

int fatal_signal(const RankRecord& rank) {
  const RankState& state = rank.state;
  if (state.crash) return state.crash->signal;
  if (!state.exit) return 0;
  const bool traced = rank.stack && state.exit->code == 128 + rank.stack->signal;
  return traced ? rank.stack->signal : state.exit->signal;
}

std::string name_nodes(const Snapshot& job, const std::vector<int>& nodes) {
  std::vector<std::string> names;
  for (const int node : std::set(nodes.begin(), nodes.end())) names.push_back(job.nodes[node].name);
  return fold_hosts(names);
}

std::string name_ranks_and_hosts(const Snapshot& job, const std::vector<int>& ranks) {
  std::vector<int> nodes(ranks.size());
  std::ranges::transform(ranks, nodes.begin(), [&](int rank) { return job.ranks[rank].node; });
  return name_ranks(ranks) + " on " + name_nodes(job, nodes);
}

std::string whereabouts(const RankState& rank) {
  if (rank.phase != Phase::ready || !rank.call || rank.call->name.starts_with("MPI_Init")) {
    return std::string(info(rank.phase).doing);
  }
  const CallState& call = *rank.call;
  std::string text = (rank.waiting ? "in " : "running, after ") + call.name;
  const auto number = [](int value) { return value < 0 ? "any" : std::to_string(value); };
  if (call.peer && call.tag) {
    text += fmt::format(" (peer {}, tag {})", number(*call.peer), number(*call.tag));
  }
  return text;
}

std::string activity(const RankRecord& rank) {
  const ProcessState& process = rank.state.process;
  if (rank.state.exit) return rank.state.exit->text();
  if (rank.state.stopped()) {
    return process.state == "T" ? "stopped by a signal" : "stopped by a debugger";
  }
  if (process.pid == 0) return "not started";
  if (process.state == "R" || rank.idle_for < 2 * kHeartbeat) return "computing or reading";
  return fmt::format("{} is {}{}", process.name,
                     process.state == "D" ? "blocked in the kernel" : "asleep",
                     process.wait_channel.empty() ? "" : " (" + process.wait_channel + ")");
}

std::vector<Seen> quote_last_lines(std::string_view label, std::string_view text, size_t most) {
  const auto lines = split(text, "\r\n");
  std::vector<Seen> quoted;
  for (size_t i = lines.size() - std::min(lines.size(), most); i < lines.size(); ++i) {
    quoted.push_back({fmt::format("{} \"{}\"", label, printable(lines[i], 200))});
  }
  return quoted;
}

std::vector<Seen> with_background(const RankRecord& rank, std::vector<Seen> seen) {
  if (rank.stack) seen.push_back({describe_stack(*rank.stack)});
  if (rank.stack && fatal_signal(rank) != 0 && !rank.stack->compiler.empty()) {
    seen.push_back({fmt::format("{} was built by {}", rank.stack->innermost_module,
                                printable(rank.stack->compiler, 120))});
  }
  for (const Interposer& interposer : rank.state.software.interposers) {
    if (rank.state.phase >= Phase::ready) break;
    seen.push_back(
        {fmt::format("a lead: {} replaces {}", interposer.library, join(interposer.calls, ", "))});
  }
  std::ranges::move(quote_last_lines("last said", rank.last_output), std::back_inserter(seen));
  return seen;
}

std::string describe_route(const Route& route) {
  if (route.network == NetworkKind::none) return "shared memory only";
  if (route.network == NetworkKind::tcp) return "TCP at " + join(route.addresses, ", ");
  const PortChoice& port = route.port;
  return fmt::format(
      "{} port {} ({}), {}, MTU {}", port.device, port.port, name_of(port.fabric),
      port.by_cm ? "rdma_cm" : fmt::format("GID {}, pkey {:#06x}", port.gid_index, port.pkey),
      port.mtu);
}

std::vector<Seen> where_everyone_is(const Snapshot& job) {
  std::vector<Seen> seen;
  for (const RankRecord& rank : job.ranks) {
    std::string text = whereabouts(rank.state);
    if (!rank.state.waiting || rank.state.stopped()) text += ": " + activity(rank);
    seen.push_back({.text = text, .rank = rank.state.rank});
  }
  return seen;
}

std::string on_node(const NodeRecord& node, std::string_view command) {
  if (node.login.local) return std::string(command);
  const bool plain = command.find_first_of("'\"|&;<>$*()") == std::string_view::npos;
  return fmt::format("ssh {} {}", node.name, plain ? std::string(command) : shell_quote(command));
}

}  // namespace minimpi
