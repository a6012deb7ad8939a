// Drives the transports, for as long as a rank waits.
#pragma once

#include <functional>

#include "runtime/bootstrap.hpp"
#include "runtime/messaging/outbox.hpp"
#include "runtime/messaging/wait_policy.hpp"
#include "transport/shm/shm_transport.hpp"

namespace minimpi {

class Progress {
 public:
  Progress(Bootstrap& bootstrap, ShmTransport& local, std::function<void()> write_wait_record)
      : bootstrap_(bootstrap),
        board_(bootstrap.board()),
        local_(local),
        write_wait_record_(std::move(write_wait_record)),
        wait_policy_(bootstrap.membership().neighbours().size()) {}

  void use(Network& network) { network_ = &network; }
  void set_oversubscribed(bool oversubscribed) { wait_policy_.oversubscribed = oversubscribed; }
  [[nodiscard]] bool oversubscribed() const { return wait_policy_.oversubscribed; }
  std::vector<Outbox*>& backlog() { return backlog_; }

  // True if anything happened.
  [[gnu::always_inline]] bool poll() {
    bool moved = local_.progress();
    if (network_ != nullptr) moved |= poll_network();
    if (!backlog_.empty()) moved |= flush_backlog();
    return moved;
  }
  // For a program that polls in a loop of its own.
  bool poll_politely();

  // Every wait for a message is this one.
  template <class Condition>
  void wait_until(Condition done) {
    if (done()) return;
    board_.set_waiting(true);
    IdlePeriod idle;
    do {
      if (poll()) {
        idle = {};
      } else if (!done() && !wait_policy_.pause(idle, network_ != nullptr)) {
        sleep(idle);
      }
    } while (!done());
    board_.set_waiting(false);
  }

  // Gives our part to a fence of the whole job, and serves the links until it is released.
  std::string fence(Fence fence, std::string contribution = {});
  // Takes in what is still on its way, and leaves a last wait record on the board.
  void record_what_is_left();

 private:
  bool poll_network();
  bool flush_backlog();
  Seconds attend();
  void sleep(IdlePeriod& idle);

  Bootstrap& bootstrap_;
  Board& board_;
  ShmTransport& local_;
  std::function<void()> write_wait_record_;
  WaitPolicy wait_policy_;
  Network* network_ = nullptr;
  std::vector<Outbox*> backlog_;
  Seconds attended_at_ = 0;
  std::optional<std::string> release_;
};

}  // namespace minimpi
