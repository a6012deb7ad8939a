#include "launcher/head/visit.hpp"

#include <fmt/core.h>

#include "launcher/diagnosis/paths.hpp"
#include "launcher/diagnosis/policy.hpp"

namespace minimpi {
namespace {

constexpr Seconds kDefaultTimeLimit = 60;
constexpr Seconds kTimeToLeave = 1;

Snapshot blank_snapshot(Settings settings, Mode mode) {
  if (settings.timeout == 0) settings.timeout = kDefaultTimeLimit;
  // Dead hosts must leave time for checking the living.
  if (settings.init_timeout == Settings().init_timeout) settings.init_timeout = kStragglerTime;
  return {.mode = mode, .settings = settings};
}

}  // namespace

Visit::Visit(const JobSpec& spec, Mode mode, Cluster::OnMessage on_message)
    : snapshot(blank_snapshot(spec.settings, mode)),
      loop({SIGINT, SIGTERM, SIGHUP}, [this](int signal) { snapshot.signal = signal; }),
      cluster(spec, snapshot, loop,
              [this, on_message = std::move(on_message)](int node, FromAgent& message) {
                investigation.on_message(node, message);
                on_message(node, message);
              }),
      investigation(cluster, snapshot, loop) {}

void Visit::log_in(std::string_view doing, const std::function<bool(int node)>& busy) {
  const Settings& settings = snapshot.settings;
  const Seconds patience =
      settings.init_timeout == 0 || settings.interactive_login ? kForever : settings.init_timeout;
  run_while(doing, [&] {
    size_t left = cluster.logging_in(patience);
    for (int node = 0; node < std::ssize(snapshot.nodes); ++node) {
      // A node that falls silent is waited for as long as a login is.
      const NodeRecord& record = snapshot.nodes[node];
      if (record.joined() && !record.lost() && control_stalled_for(record) <= patience &&
          busy(node)) {
        ++left;
      }
    }
    return left;
  });
}

void Visit::run_while(std::string_view doing, const std::function<size_t()>& left) {
  for (size_t count = 0; snapshot.unchecked.empty() && (count = left()) > 0;) {
    if (snapshot.signal != 0 || loop.time() >= snapshot.settings.timeout) {
      snapshot.unchecked = doing;
      return;
    }
    const std::string progress = fmt::format("\r{}: {} to go\033[K", doing, count);
    if (on_terminal_ && std::exchange(shown_, progress) != progress) {
      write_all(STDERR_FILENO, progress);
    }
    turn();
  }
}

Snapshot Visit::leave() {
  if (on_terminal_) write_all(STDERR_FILENO, "\r\033[K");
  Snapshot result = snapshot;
  result.elapsed = loop.time();
  cluster.stop({});
  for (const Seconds start = loop.time();
       cluster.closing() && loop.time() - start < kTimeToLeave;) {
    turn();
  }
  return result;
}

void Visit::turn() {
  cluster.watch();
  investigation.watch();
  loop.turn(0.1);
}

}  // namespace minimpi
