#include "launcher/probes/probe_runner.hpp"

#include <netdb.h>

#include <csignal>

#include "launcher/probes/probe.hpp"
#include "launcher/spawn/process.hpp"
#include "transport/shm/cma.hpp"
#include "transport/survey.hpp"

namespace minimpi {
namespace {

constexpr Seconds kTimeForProbe = 20;
constexpr Seconds kTimeForSurvey = 10;
constexpr Seconds kTimeForLookUps = 3;

std::optional<Failure> try_single_copy() {
  ProcessMark mark = ProcessMark::of_this_process();
  mark.pid = fork_child(SIGKILL);
  while (mark.pid == 0) pause();
  const int error = verify_process(mark);
  return error == 0 ? std::nullopt : std::optional(Failure{"process_vm_readv", error});
}

LookUp look_up(const std::string& name) {
  LookUp answer{name};
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (getaddrinfo(name.c_str(), nullptr, &hints, &first) != 0) return answer;
  const Owned<addrinfo, freeaddrinfo> list(first);
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    answer.addresses.push_back(SocketAddress(*entry->ai_addr).text());
  }
  return answer;
}

}  // namespace

void ProbeRunner::handle(const ProbeOrder& order) {
  const int id = order.id;
  const auto on_message = [this, id](const std::string& message) {
    std::visit(Overloaded{[&](const std::string& note) {
                            head_.send<FromAgent>(ProbeNote{id, note});
                          },
                          [&](const ProbeEnd& end) { probes_.at(id).so_far = end; }},
               decode<ProbeMessage>(message));
  };
  const auto on_end = [this, id](bool /*overdue*/) {
    ProbeEnd end = probes_.extract(id).mapped().so_far;
    end.finished = true;
    head_.send<FromAgent>(ProbeResult{id, end});
  };
  probes_[id] = {&workers_.start(
      {kTimeForProbe, [order](Channel& agent) { run_probe(order, agent); }, on_message, on_end})};
}

void ProbeRunner::handle(const ProbeNote& note) {
  if (const auto found = probes_.find(note.id); found != probes_.end()) {
    found->second.channel->send(note.bytes);
  }
}

void ProbeRunner::handle(const SurveyOrder& order) {
  workers_.compute(
      kTimeForSurvey,
      [order] {
        return SurveyResult{survey(order.settings, library_directory()), try_single_copy()};
      },
      [this](const std::optional<SurveyResult>& result) {
        head_.send<FromAgent>(result.value_or(SurveyResult{}));
      });
}

void ProbeRunner::handle(const LookUpOrder& order) {
  workers_.compute(
      kTimeForLookUps,
      [order] {
        LookUpResult result;
        for (const std::string& name : order.names) result.answers.push_back(look_up(name));
        return result;
      },
      [this](const std::optional<LookUpResult>& result) {
        head_.send<FromAgent>(result.value_or(LookUpResult{}));
      });
}

}  // namespace minimpi
