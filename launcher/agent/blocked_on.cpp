#include "launcher/agent/blocked_on.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/format.h>

#include "common/fd.hpp"
#include "common/text.hpp"
#include "launcher/agent/procfs.hpp"
#include "launcher/agent/system_call.hpp"

namespace minimpi {
namespace {

constexpr size_t kMostConnections = 16;
constexpr uint16_t kNameServerPort = 53;

// The table writes an address as its words of 32 bits, each in the machine's own order.
std::string address_in_table(std::string_view digits) {
  std::array<uint32_t, 4> words{};
  for (size_t at = 0; at < std::min(digits.size() / 8, words.size()); ++at) {
    words.at(at) = parse_number<uint32_t>(digits.substr(8 * at, 8), 16).value_or(0);
  }
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(digits.size() > 8 ? AF_INET6 : AF_INET, words.data(), text.data(), text.size());
  return text.data();
}

// The resolver has its socket open only while it waits for an answer.
std::optional<std::string> name_server_asked(pid_t pid, const std::vector<std::string>& files) {
  const std::string table = proc_file(pid, "net/udp") + proc_file(pid, "net/udp6");
  for (const std::string_view row : split(table, "\n")) {
    const auto columns = split(row);
    if (columns.size() < 10) continue;
    const auto [address, port] = split_once(columns[2], ':');
    if (parse_number<uint16_t>(port, 16) == kNameServerPort &&
        std::ranges::count(files, fmt::format("socket:[{}]", columns[9])) > 0) {
      return address_in_table(address);
    }
  }
  return std::nullopt;
}

// Hydra does not block on such a pipe, but tries again and again.
bool is_a_full_pipe(pid_t pid, int descriptor) {
  const std::string entry = fmt::format("fd/{}", descriptor);
  if (!proc_link(pid, entry).starts_with("pipe:")) return false;
  const Fd pipe(
      open(fmt::format("/proc/{}/{}", pid, entry).c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
  return pipe && !wait_for(pipe.get(), POLLOUT, 0);
}

}  // namespace

void find_what_blocks(LaunchProcess& process, SocketTable& sockets) {
  const ProcessState& state = process.process;
  const std::vector<std::string> files = open_files(state.pid);
  Blockage by_descriptors;
  bool has_other_sockets = false;
  for (const std::string& file : files) {
    const auto entry = sockets.sockets().find(file);
    if (entry == sockets.sockets().end()) {
      has_other_sockets |= file.starts_with("socket:");
      continue;
    }
    const auto& connection = entry->second.connection;
    if (connection && entry->second.is_calling) {
      by_descriptors = {BlockedOn::unanswered_call,
                        fmt::format("{} port {}", connection->address, connection->port)};
    } else if (connection && process.connections.size() < kMostConnections) {
      process.connections.push_back(*connection);
    }
    if (by_descriptors.kind == BlockedOn::unknown) by_descriptors.kind = BlockedOn::socket;
  }
  if (const auto server = has_other_sockets ? name_server_asked(state.pid, files) : std::nullopt) {
    by_descriptors = {BlockedOn::name_server, *server};
  }
  // ssh opens it only to prompt.
  if (std::ranges::count(files, "/dev/tty") > 0) by_descriptors = {BlockedOn::terminal};

  if (process.role == LaunchRole::launcher &&
      (is_a_full_pipe(state.pid, STDOUT_FILENO) || is_a_full_pipe(state.pid, STDERR_FILENO))) {
    by_descriptors = {BlockedOn::output};
  }

  const auto call = SystemCall::of(state.pid, state.pid);
  Blockage blockage = call ? call->blockage(state.state == "D") : Blockage{};
  if (blockage.kind == BlockedOn::unknown) {
    blockage = state.state == "D" ? Blockage{BlockedOn::file} : by_descriptors;
  }
  process.blocked_on = blockage.kind;
  process.object = std::move(blockage.object);
}

}  // namespace minimpi
