#include "launcher/agent/rank_listener.hpp"

#include "common/local_socket.hpp"
#include "launcher/agent/procfs.hpp"

namespace minimpi {
namespace {

constexpr size_t kLongestHello = 16 << 10;
constexpr size_t kMostSilentStrangers = 8;

}  // namespace

RankListener::RankListener(const Secret& secret, OnHello on_hello)
    : secret_(secret),
      on_hello_(std::move(on_hello)),
      listener_(make_local_socket(SOCK_STREAM | SOCK_NONBLOCK)),
      name_(bind_to_any_name(listener_)) {
  checked(listen(listener_.get(), SOMAXCONN), "listen");
}

void RankListener::watch(EventLoop& loop) {
  while (strangers_.size() > kMostSilentStrangers) strangers_.pop_front();
  for (Callers* callers : {&descendants_, &strangers_}) {
    callers->remove_if([](const std::optional<Channel>& caller) { return !caller; });
    for (std::optional<Channel>& caller : *callers) {
      loop.when_readable(caller->input(), [this, &caller] { hear(caller); });
    }
  }
  loop.when_readable(listener_.get(), [this] { accept_caller(); });
}

void RankListener::accept_caller() {
  Fd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!socket && (errno == EMFILE || errno == ENFILE)) fail("accept", errno);
  if (!socket) return;
  std::optional<Channel> caller(std::move(socket));
  hear(caller);
  if (!caller) return;
  (descends_from(peer_process(caller->input()), getpid()) ? descendants_ : strangers_)
      .push_back(std::move(caller));
}

void RankListener::hear(std::optional<Channel>& caller) {
  std::optional<Hello> hello;
  try {
    if (caller->fill() && !(hello = caller->next<Hello>(kLongestHello))) return;
  } catch (const ProtocolError&) {
    // A stranger; it is hung up on like any other.
  }
  if (hello && hello->magic == kMagic && same_secret(hello->secret, secret_)) {
    on_hello_(*hello, std::move(*caller));
  }
  caller.reset();
}

}  // namespace minimpi
