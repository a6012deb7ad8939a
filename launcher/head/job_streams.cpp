#include "launcher/head/job_streams.hpp"

namespace minimpi {
namespace {

// Reading the terminal from the background would stop us.
bool may_read_input() {
  const pid_t foreground = tcgetpgrp(STDIN_FILENO);
  return foreground < 0 || foreground == getpgrp();
}

}  // namespace

void JobStreams::watch(bool with_input) {
  std::erase_if(credit_owed_, [this](const auto& debt) {
    const auto [node, stream] = debt.first;
    if (debt.second < kStreamWindow / 4 || !console_.has_room(stream)) return false;
    cluster_.send(node, StreamCredit{stream, debt.second});
    return true;
  });
  if (with_input && input_open_ && input_credit_ > 0 && may_read_input()) {
    loop_.when_readable(STDIN_FILENO, [this] { read_input(); });
  }
}

void JobStreams::on_output(int node, const StreamData& output, size_t size) {
  if (size == 0 || !output.bytes.empty()) console_.print(output);
  credit_owed_[{node, output.stream}] += size;
}

void JobStreams::read_input() {
  if (!may_read_input()) return;
  StreamData input{Stream::in};
  input_open_ = read_some(STDIN_FILENO, input.bytes, input_credit_);
  input_credit_ -= input.bytes.size();
  if (!input.bytes.empty() || !input_open_) cluster_.send(0, input);
}

}  // namespace minimpi
