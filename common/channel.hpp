// Length-prefixed messages over a pipe or socket. Only send_now() blocks.
#pragma once

#include <poll.h>

#include <optional>
#include <string>

#include "common/codec.hpp"
#include "common/fd.hpp"

namespace minimpi {

class Channel {
 public:
  static constexpr size_t kLongestFrame = 64 << 20;

  Channel(Fd input, Fd output);
  explicit Channel(Fd socket);

  template <class Message>
  static std::string frame(const Message& message) {
    return encode(encode(message));
  }

  template <class Message>
  void send(const Message& message) {
    unsent_ += frame(message);
    flush();
  }

  // Waits until the message has gone, or its reader has.
  template <class Message>
  void send_now(const Message& message) {
    for (send(message); backlog() > 0; flush()) wait_for(output(), POLLOUT, kForever);
  }

  // The next whole message among those that fill() has read.
  template <class Message>
  std::optional<Message> next(size_t longest = kLongestFrame) {
    const auto bytes = next_frame(longest);
    return bytes ? std::optional(decode<Message>(*bytes)) : std::nullopt;
  }

  // Reads what has arrived. False once the other end is gone.
  bool fill();
  // Writes what fits. A dead reader is not reported here: fill() will see it.
  void flush();
  // Raw input that is not yet part of a message, for text that precedes the frames.
  std::string& unread();

  [[nodiscard]] size_t backlog() const { return unsent_.size(); }
  [[nodiscard]] int input() const { return input_.get(); }
  [[nodiscard]] int output() const { return output_ ? output_.get() : input_.get(); }

 private:
  std::optional<std::string_view> next_frame(size_t longest);

  Fd input_;
  Fd output_;  // unset when input_ is a socket
  std::string received_;
  size_t consumed_ = 0;
  std::string unsent_;
};

}  // namespace minimpi
