#include "runtime/startup/pmi_client.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

#include "common/failure.hpp"
#include "common/pmi_line.hpp"

namespace minimpi {
namespace {

// A value is one of these, which also keeps it from being empty, and then hexadecimal.
constexpr char kMoreFollows = '+';
constexpr char kLastPiece = '.';

// In one write, since Slurm takes each read for one command.
bool send_line(int socket, const std::string& line) {
  return send(socket, line.data(), line.size(), MSG_NOSIGNAL) == std::ssize(line);
}

}  // namespace

std::string PmiClient::request(const std::string& line) {
  const std::string operation = fmt::format("PMI {}", split_once(line, ' ').first);
  if (!send_line(socket_, "cmd=" + line + "\n")) fail(operation, errno, "the launcher's socket");
  std::string reply;
  while (!reply.ends_with('\n')) {
    await_(socket_);
    if (!read_some(socket_, reply, kLongestPmiLine)) {
      fail(operation, ECONNRESET, "the launcher is gone");
    }
  }
  if (const std::string_view result = pmi_field(reply, "rc"); !result.empty() && result != "0") {
    fail(operation, 0, fmt::format("the launcher answered '{}'", trim(reply)));
  }
  return reply;
}

void PmiClient::init() {
  request("init pmi_version=1 pmi_subversion=1");
  const size_t allowed =
      parse_number<size_t>(pmi_field(request("get_maxes"), "vallen_max")).value_or(0);
  if (allowed < 16) fail("PMI get_maxes", 0, "the launcher allows no useful length of value");
  longest_value_ = std::min(allowed - 1, kLongestPmiValue);
  space_ = pmi_field(request("get_my_kvsname"), "kvsname");
}

void PmiClient::barrier() { request("barrier_in"); }

void PmiClient::finalize() { request("finalize"); }

void PmiClient::abort(int status) const {
  send_line(socket_, fmt::format("cmd=abort exitcode={}\n", status));
}

void PmiClient::put(const std::string& key, std::string_view bytes) {
  for (int piece = 0; piece == 0 || !bytes.empty(); ++piece) {
    const std::string_view part = bytes.substr(0, (longest_value_ - 1) / 2);
    bytes.remove_prefix(part.size());
    std::string value(1, bytes.empty() ? kLastPiece : kMoreFollows);
    for (const unsigned char byte : part) value += fmt::format("{:02x}", byte);
    request(fmt::format("put kvsname={} key={}-{} value={}", space_, key, piece, value));
  }
}

std::string PmiClient::get(const std::string& key) {
  std::string bytes;
  for (int piece = 0;; ++piece) {
    const std::string reply = request(fmt::format("get kvsname={} key={}-{}", space_, key, piece));
    const std::string_view value = pmi_field(reply, "value");
    for (size_t at = 1; at < value.size(); at += 2) {
      bytes += static_cast<char>(parse_number<uint8_t>(value.substr(at, 2), 16).value_or(0));
    }
    if (!value.starts_with(kMoreFollows)) return bytes;
  }
}

std::string PmiClient::gather(std::string_view entry,
                              const std::function<std::string(std::vector<std::string>)>& combine) {
  const std::string fence = fmt::format("minimpi{}", gathers_++);
  const auto key_of = [&](int rank) { return fmt::format("{}-{}", fence, rank); };
  // What is put can be read only after the next barrier.
  put(key_of(rank_), entry);
  barrier();
  if (rank_ == 0) {
    std::vector<std::string> all(size_);
    for (int rank = 0; rank < size_; ++rank) all[rank] = get(key_of(rank));
    put(fence + "-result", combine(std::move(all)));
  }
  barrier();
  return get(fence + "-result");
}

}  // namespace minimpi
