#include "launcher/agent/thread_blockage.hpp"

#include <fmt/format.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>

#include <cstring>

#include "common/fd.hpp"
#include "common/text.hpp"
#include "launcher/agent/system_call.hpp"
#include "launcher/stacks/thread_ids.hpp"

namespace minimpi {
namespace {

using Awaits = SystemCall::Awaits;

constexpr size_t kMostLockedFiles = 16;

template <class T>
T value_at(const SystemCall& call, uint64_t address) {
  T value{};
  const std::string bytes = call.memory_at(address, sizeof value);
  std::memcpy(&value, bytes.data(), bytes.size());
  return value;
}

Blockage on_timer() { return {.kind = BlockedOn::timer, .is_timed = true}; }

void name_holder(Blockage& blockage, pid_t holder) {
  blockage.holder = holder;
  blockage.holder_name = describe_process(holder).value_or(ProcessState{}).name;
}

// It names the youngest, since a shell only waits in its turn.
Blockage on_children(pid_t pid, SocketTable& sockets) {
  Blockage blockage{BlockedOn::child};
  const std::vector<pid_t> family = family_of(pid);
  for (const pid_t child : std::span(family).subspan(1)) {
    const auto call = SystemCall::of(child, child);
    if (!call || call->awaits == Awaits::child) continue;
    name_holder(blockage, child);
    blockage.is_timed |= what_blocks(child, child, sockets).is_timed;
  }
  if (blockage.holder == 0 && family.size() > 1) name_holder(blockage, family.back());
  return blockage;
}

bool is_open_in_a_child(pid_t pid, const std::string& file) {
  const std::vector<pid_t> family = family_of(pid);
  return std::any_of(family.begin() + 1, family.end(),
                     [&](pid_t child) { return std::ranges::count(open_files(child), file) > 0; });
}

Blockage on_descriptor(const SystemCall& call, int descriptor, bool is_reading,
                       SocketTable& sockets) {
  const std::string file = call.file(descriptor);
  if (is_reading && descriptor == STDIN_FILENO) return {BlockedOn::input};
  if (!is_reading && (descriptor == STDOUT_FILENO || descriptor == STDERR_FILENO) &&
      !file.starts_with('/')) {
    return {BlockedOn::output};
  }
  if (file.starts_with('/')) return {BlockedOn::file, file};
  if (file.starts_with("pipe:")) {
    return is_open_in_a_child(call.pid, file) ? on_children(call.pid, sockets)
                                              : Blockage{BlockedOn::pipe};
  }
  if (!file.starts_with("socket:")) return {};
  const auto entry = sockets.sockets().find(file);
  if (entry == sockets.sockets().end()) return {BlockedOn::socket};
  const SocketTable::Socket& socket = entry->second;
  if (!socket.connection) {
    return {BlockedOn::socket,
            socket.listening ? fmt::format("listening on port {}", *socket.listening) : ""};
  }
  const std::string peer =
      fmt::format("{} port {}", socket.connection->address, socket.connection->port);
  return socket.is_calling ? Blockage{BlockedOn::unanswered_call, peer}
                           : Blockage{BlockedOn::socket, "connected to " + peer};
}

// (address, operation, value, timeout). A mutex of glibc's is 2 while it has waiters.
Blockage on_futex(const SystemCall& call) {
  if (call.arguments[3] != 0) return on_timer();
  const bool may_be_mutex = (call.arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT &&
                            static_cast<int>(call.arguments[2]) == 2;
  const int owner =
      may_be_mutex ? value_at<pthread_mutex_t>(call, call.arguments[0]).__data.__owner : 0;
  const InnerIds inner(call.pid);
  for (const ThreadState& thread : owner > 0 ? threads_of(call.pid) : std::vector<ThreadState>()) {
    if (inner(thread.id) == owner) return {.kind = BlockedOn::mutex, .holder = thread.id};
  }
  return {BlockedOn::thread};
}

// (descriptors, count, timeout)
Blockage on_poll(const SystemCall& call, SocketTable& sockets) {
  const auto [list, count, timeout] =
      std::tie(call.arguments[0], call.arguments[1], call.arguments[2]);
  if (count == 1) {
    const auto polled = value_at<pollfd>(call, list);
    return on_descriptor(call, polled.fd, (polled.events & POLLOUT) == 0, sockets);
  }
  const bool is_timed = call.awaits == Awaits::poll ? static_cast<int>(timeout) >= 0 : timeout != 0;
  return is_timed ? on_timer() : Blockage{};
}

// 1: FLOCK ADVISORY WRITE 1234 08:01:5678 0 EOF, and then for each waiter the same after "1: ->".
pid_t holder_of_lock_awaited_by(pid_t pid) {
  const std::string table = read_file("/proc/locks").value_or("");
  pid_t holder = 0;
  for (const std::string_view row : split(table, "\n")) {
    const auto columns = split(row);
    if (columns.size() < 6) continue;
    if (columns[1] != "->") holder = parse_number<pid_t>(columns[4]).value_or(0);
    if (columns[1] == "->" && parse_number<pid_t>(columns[5]) == pid) return holder;
  }
  return 0;
}

// By its path alone, since the file system may be what hangs.
std::string mount_of(pid_t pid, const std::string& path) {
  const std::string table = proc_file(pid, "mounts");
  std::string found;
  size_t longest = 0;
  for (const std::string_view row : split(table, "\n")) {
    const auto columns = split(row);
    if (columns.size() < 3) continue;
    const std::string point = replace_all(std::string(columns[1]), "\\040", " ");
    if (point.size() >= longest && (point == "/" || (path + "/").starts_with(point + "/"))) {
      longest = point.size();
      found = fmt::format("{} ({})", point, columns[2]);
    }
  }
  return found;
}

Blockage by_kind_of_call(const SystemCall& call, SocketTable& sockets) {
  const auto descriptor = static_cast<int>(call.arguments[0]);
  switch (call.awaits) {
    case Awaits::child: return on_children(call.pid, sockets);
    case Awaits::socket:
    case Awaits::input: return on_descriptor(call, descriptor, true, sockets);
    case Awaits::output: return on_descriptor(call, descriptor, false, sockets);
    case Awaits::futex: return on_futex(call);
    case Awaits::poll:
    case Awaits::ppoll: return on_poll(call, sockets);
    case Awaits::select: return call.arguments[4] != 0 ? on_timer() : Blockage{};
    case Awaits::epoll: return static_cast<int>(call.arguments[3]) >= 0 ? on_timer() : Blockage{};
    default: return call.blockage(false);
  }
}

}  // namespace

Blockage what_blocks(pid_t pid, pid_t thread, SocketTable& sockets) {
  const auto call = SystemCall::of(pid, thread);
  if (!call) return {};
  Blockage blockage = by_kind_of_call(*call, sockets);
  if (blockage.kind == BlockedOn::lock) {
    if (const pid_t holder = holder_of_lock_awaited_by(pid); holder > 0) {
      name_holder(blockage, holder);
    }
  } else if (blockage.kind == BlockedOn::file) {
    // Not by stat, for the same reason.
    const std::string channel = proc_file(pid, fmt::format("task/{}/wchan", thread));
    if (contains(channel, "pipe") || contains(channel, "fifo") || channel == "wait_for_partner") {
      blockage.kind = BlockedOn::fifo;
    } else if (!blockage.object.empty()) {
      blockage.mount = mount_of(pid, blockage.object);
    }
  }
  return blockage;
}

std::vector<std::string> files_locked_by(pid_t pid) {
  std::vector<std::string> files;
  for (const std::string& number : names_in(fmt::format("/proc/{}/fd", pid))) {
    const std::string file = proc_link(pid, "fd/" + number);
    if (files.size() < kMostLockedFiles && file.starts_with('/') &&
        contains(proc_file(pid, "fdinfo/" + number), "\nlock:")) {
      files.push_back(file);
    }
  }
  return files;
}

}  // namespace minimpi
