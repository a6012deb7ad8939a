#include "launcher/agent/rank_streams.hpp"
#include "launcher/agent/procfs.hpp"

#include <fcntl.h>
#include <set>

namespace minimpi {

std::array<Fd, 3> RankStreams::open(int rank) {
  std::array<Fd, 3> theirs;
  if (rank == 0) {
    Pipe pipe = make_pipe();
    input_ = std::move(pipe.write);
    set_nonblocking(input_.get());
    theirs[0] = std::move(pipe.read);
  } else {
    theirs[0] = Fd(checked(::open("/dev/null", O_RDONLY | O_CLOEXEC), "open", "/dev/null"));
  }
  for (const Stream stream : {Stream::out, Stream::err}) {
    Pipe pipe = make_pipe();
    set_nonblocking(pipe.read.get());
    outputs_.push_back({rank, stream, std::move(pipe.read)});
    theirs[stream == Stream::out ? 1 : 2] = std::move(pipe.write);
  }
  return theirs;
}

void RankStreams::watch(EventLoop& loop) {
  std::erase_if(outputs_, [](const Output& output) { return !output.pipe; });
  // Taking turns at the front keeps one flood from using up all the credit.
  if (!outputs_.empty()) outputs_.splice(outputs_.end(), outputs_, outputs_.begin());
  for (Output& output : outputs_) {
    if (credit(output.stream) <= 0) continue;
    loop.when_readable(output.pipe.get(), [this, &output] {
      if (credit(output.stream) > 0) forward(output);
    });
  }
  if (input_ended_ && unread_input_.empty()) input_.reset();
  if (!unread_input_.empty()) loop.when_writable(input_.get(), [this] { feed_input(); });
}

void RankStreams::on_credit(const StreamCredit& granted) {
  credit(granted.stream) += static_cast<int64_t>(granted.bytes);
}

void RankStreams::on_input(const StreamData& data) {
  unread_input_ += data.bytes;
  input_ended_ = data.bytes.empty();
}

void RankStreams::print_for(int rank, std::string text) {
  if (text.empty()) return;
  credit(Stream::err) -= std::ssize(text);
  head_.send<FromAgent>(StreamData{Stream::err, rank, std::move(text)});
}

void RankStreams::feed_input() {
  const ssize_t count = write(input_.get(), unread_input_.data(), unread_input_.size());
  if (count > 0) {
    unread_input_.erase(0, count);
    head_.send<FromAgent>(StreamCredit{Stream::in, static_cast<uint64_t>(count)});
  } else if (errno != EAGAIN) {
    input_.reset();  // the rank has closed it, and with no more credit the head stops reading
  }
}

size_t RankStreams::forward(Output& output) {
  if (!output.pipe) return 0;
  StreamData data{output.stream, output.rank};
  if (!read_some(output.pipe.get(), data.bytes)) output.pipe.reset();
  const size_t count = data.bytes.size();
  credit(output.stream) -= static_cast<int64_t>(count);
  if (count > 0 || !output.pipe) head_.send<FromAgent>(std::move(data));
  return count;
}

void RankStreams::drain(Output& output) {
  // No more than the pipe holds, since some child of the rank may still be filling it.
  const int64_t capacity = output.pipe ? fcntl(output.pipe.get(), F_GETPIPE_SZ) : -1;
  for (int64_t left = capacity; left >= 0;) {
    const size_t count = forward(output);
    if (count == 0) return;
    left -= static_cast<int64_t>(count);
  }
}

void RankStreams::drain(int rank) {
  for (Output& output : outputs_) {
    if (output.rank != rank) continue;
    output.rank_has_ended = true;
    drain(output);
  }
}

void RankStreams::drain_all() {
  for (Output& output : outputs_) drain(output);
}

void RankStreams::report_holders() {
  constexpr size_t kMostHolders = 4;
  std::set<std::string> pipes;
  for (const Output& output : outputs_) {
    if (!output.rank_has_ended || !output.pipe) continue;
    pipes.insert(std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", output.pipe.get())));
  }
  if (pipes.empty()) return;
  OutputHolders holders;
  for (const pid_t pid : family_of(getpid())) {
    const auto holds = [&](const std::string& file) { return pipes.contains(file); };
    if (pid == getpid() || holders.processes.size() == kMostHolders ||
        std::ranges::none_of(open_files(pid), holds)) {
      continue;
    }
    if (const auto process = describe_process(pid)) holders.processes.push_back(*process);
  }
  head_.send<FromAgent>(std::move(holders));
}

bool RankStreams::all_closed() const {
  return std::ranges::none_of(outputs_,
                              [](const Output& output) { return static_cast<bool>(output.pipe); });
}

}  // namespace minimpi
