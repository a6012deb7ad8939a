#include "launcher/agent/descriptors.hpp"

#include <fmt/core.h>
#include <netinet/tcp.h>

#include <filesystem>

#include <arpa/inet.h>
#include "common/fd.hpp"
#include "common/text.hpp"
#include "launcher/agent/procfs.hpp"
#include "transport/address.hpp"

namespace minimpi {
namespace {

// The kernel repeats a SYN only after a second, but data after a fraction of that.
constexpr int kStuckAfterRetries = 2;
constexpr size_t kMostStuck = 4;

uint32_t hexadecimal(std::string_view digits) {
  return parse_number<uint32_t>(digits, 16).value_or(0);
}

// The kernel prints an address as 32-bit words, each in the machine's byte order.
std::string address_in(std::string_view digits) {
  std::array<uint32_t, 4> words{};
  for (size_t i = 0; i < words.size() && 8 * i < digits.size(); ++i) {
    words[i] = hexadecimal(digits.substr(8 * i, 8));
  }
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(digits.size() == 8 ? AF_INET : AF_INET6, words.data(), text.data(), text.size());
  return SocketAddress(text.data()).text();
}

}  // namespace

SocketTable::SocketTable() {
  for (const char* path : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    const std::string table = read_file(path).value_or("");
    for (const std::string_view row : split(split_once(table, '\n').second, "\n")) add(row);
  }
}

// sl local:port remote:port state queues timer retries uid probes inode ...
void SocketTable::add(std::string_view row) {
  const auto columns = split(row);
  if (columns.size() < 10) return;
  const std::string link = fmt::format("socket:[{}]", columns[9]);
  const uint32_t state = hexadecimal(columns[3]);
  // Behind a full window the kernel sends probes instead, which a slow reader still answers.
  const int retries = std::max(static_cast<int>(hexadecimal(columns[6])),
                               parse_number<int>(columns[8]).value_or(0));
  if (state == TCP_LISTEN) {
    listening_[link] = hexadecimal(split_once(columns[1], ':').second);
  } else if (retries >= (state == TCP_SYN_SENT ? 1 : kStuckAfterRetries)) {
    const auto [address, port] = split_once(columns[2], ':');
    stuck_[link] = {address_in(address), static_cast<uint16_t>(hexadecimal(port)),
                    state != TCP_SYN_SENT, retries};
  }
}

Descriptors SocketTable::descriptors_of(pid_t pid) const {
  Descriptors found;
  for (const std::string& link : open_files(pid)) {
    if (stuck_.contains(link) && found.stuck.size() < kMostStuck) {
      found.stuck.push_back(stuck_.at(link));
    }
    if (listening_.contains(link)) found.listening.push_back(listening_.at(link));
    if (link.starts_with("/dev/infiniband/uverbs")) found.device_nodes.push_back(link);
  }
  return found;
}

}  // namespace minimpi
