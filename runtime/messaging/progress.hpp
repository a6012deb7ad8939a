// Drives the transports, and decides how a rank waits: it spins briefly, then yields, then sleeps.
#pragma once

#include <functional>
#include "runtime/messaging/outbox.hpp"
#include "runtime/startup/bootstrap.hpp"

namespace minimpi {

class Progress {
 public:
  using DescribeStandstill = std::function<std::optional<Standstill>()>;

  Progress(Bootstrap& bootstrap, Transport& local, DescribeStandstill describe)
      : bootstrap_(bootstrap),
        slot_(bootstrap.slot()),
        local_(local),
        describe_standstill_(std::move(describe)) {}

  void use(Network& network) { network_ = &network; }
  // With more ranks than processors, spinning only delays the rank that is waited for.
  void set_crowded(bool crowded) { crowded_ = crowded; }
  std::vector<Outbox*>& backlog() { return backlog_; }

  // True if anything happened.
  bool poll() {
    bool moved = local_.progress();
    if (network_ != nullptr) moved |= poll_network();
    if (!backlog_.empty()) moved |= flush_backlog();
    return moved;
  }
  // For a program that polls in a loop of its own.
  void poll_politely();

  // Every wait for a message is this one.
  template <class Condition>
  void wait_until(Condition done) {
    if (done()) return;
    slot_.waiting.store(true, std::memory_order_relaxed);
    Lull lull;
    do {
      if (poll()) {
        lull = {};
      } else if (!done()) {
        rest(lull);
      }
    } while (!done());
    slot_.waiting.store(false, std::memory_order_relaxed);
  }

  // Gives our part to a round of the whole job, and serves the links until it is released.
  std::string meet(Round round, std::string contribution = {});

 private:
  // How long this wait has gone without anything happening.
  struct Lull {
    unsigned polls = 0;
    Seconds since = 0;
    std::optional<uint64_t> reported_balance;
  };

  void rest(Lull& lull);
  bool poll_network();
  bool flush_backlog();
  Seconds attend();
  void sleep(Lull& lull);
  Seconds report_standstill(Lull& lull);

  Bootstrap& bootstrap_;
  BoardSlot& slot_;
  Transport& local_;
  DescribeStandstill describe_standstill_;
  Network* network_ = nullptr;
  bool crowded_ = false;
  std::vector<Outbox*> backlog_;
  Seconds attended_at_ = 0;
  std::optional<std::string> release_;
};

}  // namespace minimpi
