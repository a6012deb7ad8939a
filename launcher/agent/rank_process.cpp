#include "launcher/agent/rank_process.hpp"

#include <csignal>
#include <span>

#include "common/local_socket.hpp"
#include "launcher/stacks/mpi_library.hpp"

namespace minimpi {
namespace {

constexpr size_t kMostFallbacks = 4;

std::optional<int> unless_none(int64_t value) {
  return value == CallRecord::kNone ? std::nullopt : std::optional(static_cast<int>(value));
}

std::string text_in(std::span<const char> field) {
  return {field.data(), strnlen(field.data(), field.size())};
}

Crash read_crash(const BoardSlot& slot, const std::string& program) {
  const CrashRecord& record = slot.crash;
  Crash crash{slot.crash_signal, record.address};
  for (const auto& frame :
       std::span(record.frames).first(std::min(record.frame_count, record.frames.size()))) {
    const std::string path = text_in(record.modules[frame.module % record.modules.size()]);
    crash.frames.push_back({path.empty() ? program : path, frame.offset});
  }
  return crash;
}

}  // namespace

RankProcess::RankProcess(int rank, BoardSlot& slot, const Launch& launch, LibraryReader& libraries,
                         Listener listener)
    : slot_(slot),
      launch_(launch),
      libraries_(libraries),
      listener_(std::move(listener)),
      state_{.rank = rank} {
  slot_.enter(Phase::agent);
}

void RankProcess::start(const Command& command, EventLoop& loop) {
  slot_.enter(Phase::exec);
  Child child = spawn(command);
  pid_ = state_.process.pid = child.pid;
  exec_result_ = std::move(child.exec_result);
  loop.when_exited(pid_, [this](Exit exit) { on_exit(exit); });
}

bool RankProcess::introduce(const Hello& hello) {
  if (slot_.phase > Phase::reach_init) return false;
  read_exec_result();
  state_.is_mpi = true;
  state_.library = {hello.library, hello.version, hello.protocol};
  return hello.protocol == kProtocol;
}

void RankProcess::attach(Channel connection) {
  const pid_t pid = peer_process(connection.input());
  read_from(connections_.emplace_back(Connection{std::move(connection), pid}));
}

void RankProcess::watch(EventLoop& loop) {
  loop.when_readable(exec_result_.get(), [this] { read_exec_result(); });
  std::erase_if(connections_, [](const Connection& connection) { return !connection.open; });
  for (Connection& connection : connections_) {
    loop.when_readable(connection.channel, [this, &connection] { read_from(connection); });
  }
}

void RankProcess::send(const ToRank& message) {
  if (speaker_ != nullptr) speaker_->channel.send(message);
}

void RankProcess::signal(int number) const {
  if (pid_ != 0 && !state_.exit) kill(-pid_, number);
}

void RankProcess::read_exec_result() {
  if (!exec_result_ || read_some(exec_result_.get(), exec_said_)) return;
  exec_result_.reset();
  if (exec_said_.empty()) {
    slot_.enter(Phase::load);
  } else {
    state_.exec_failure = decode<Failure>(exec_said_);
  }
}

bool RankProcess::is_nested(pid_t speaker) {
  if (speaker == 0 || speaker == pmi_speaker_) return false;
  observe();
  return state_.phase > Phase::reach_init && state_.phase < Phase::finished &&
         descends_from(speaker, state_.process.pid);
}

void RankProcess::speaks_pmi(pid_t speaker, const std::function<void()>& then) {
  if (speaker == 0) speaker = pid_;
  if (std::exchange(pmi_speaker_, speaker) == speaker) return then();
  read_exec_result();
  state_.is_mpi = false;  // a wrapper may have loaded our library, but it is not the rank
  libraries_.list_files(speaker, [this, speaker, then](const LibraryReader::Files& files) {
    libraries_.identify(state_, speaker, files);
    then();
  });
}

void RankProcess::enter(Phase phase) {
  slot_.enter(phase);
  state_.phase = phase;
}

void RankProcess::abort(Abort abort) {
  // Some MPIs go on after asking to be killed. Stopped, the rank keeps its connections open, so
  // that its peers do not fail too.
  if (pmi_speaker_ != 0) kill(pmi_speaker_, SIGSTOP);
  state_.abort = std::move(abort);
  urgent_ = true;
  listener_.on_end();
}

void RankProcess::refuse(const std::string& wanted) {
  state_.foreign_mpi = wanted;
  urgent_ = true;
}

void RankProcess::read_from(Connection& connection) {
  connection.open = connection.channel.fill();
  while (auto message = connection.channel.next<FromRank>()) {
    if (!std::holds_alternative<Software>(*message) &&
        std::exchange(speaker_, &connection) != &connection) {
      state_.software = connection.software;
      state_.mpi.reset();
      state_.mpi_unread = false;
    }
    std::visit(
        Overloaded{
            [&](FenceEntry& contribution) { listener_.on_contribution(std::move(contribution)); },
            [&](OobMessage& oob) { listener_.on_oob_message(oob); },
            [&](LinkReport& report) { note(std::move(report)); },
            [&](Abort& request) { abort(std::move(request)); },
            [&](Software& software) {
              state_.software = connection.software = std::move(software);
            },
            [&](BlockedReport& blocked) {
              state_.blocked = std::move(blocked);
              urgent_ = true;
            },
            [&](Fallback& fallback) {
              if (state_.fallbacks.size() < kMostFallbacks)
                state_.fallbacks.push_back(fallback.failure);
            },
        },
        *message);
  }
  if (!connection.open && speaker_ == &connection) speaker_ = nullptr;
}

void RankProcess::note(LinkReport report) {
  std::erase_if(state_.links, [&](const LinkReport& old) { return old.peer == report.peer; });
  if (report.state != LinkState::up) return state_.links.push_back(std::move(report));
  const int node = launch_.roster.node_of_rank.at(report.peer);
  const auto place = std::ranges::lower_bound(state_.nodes_reached, node);
  if (place == state_.nodes_reached.end() || *place != node)
    state_.nodes_reached.insert(place, node);
}

void RankProcess::on_exit(Exit exit) {
  // Twice, since a failure comes before the end of the pipe.
  read_exec_result();
  read_exec_result();
  for (Connection& connection : connections_) {
    while (connection.open && wait_for(connection.channel.input(), POLLIN, 0)) {
      read_from(connection);
    }
  }
  state_.exit = exit;
  urgent_ = true;
  listener_.on_end();
}

const RankState& RankProcess::observe() {
  read_board();
  const bool connected = std::ranges::any_of(connections_, &Connection::open);
  const bool gone = pmi_speaker_ != 0 ? kill(pmi_speaker_, 0) != 0 : !connected;
  state_.departed =
      gone && state_.phase < Phase::finished && (state_.phase > Phase::reach_init || state_.crash);
  if (pid_ != 0 && !state_.exit) read_processes();
  if (!state_.talks_to_agent) state_.waiting = state_.at_barrier || state_.in_call();
  return state_;
}

void RankProcess::read_board() {
  // The program can scribble on the board, so nothing on it is trusted to be in range.
  state_.phase = std::min(slot_.phase.load(), Phase::finished);
  state_.waiting = slot_.waiting;
  if (!state_.waiting) state_.blocked.reset();
  state_.attention = slot_.attention;
  state_.timeline.clear();
  for (size_t phase = 0; phase <= static_cast<size_t>(state_.phase); ++phase) {
    const Seconds entered = slot_.entered[phase];
    if (entered > 0) state_.timeline.push_back({static_cast<Phase>(phase), entered - launched_at_});
  }
  if (const auto call = slot_.call.load(); call && call->name[0] != '\0') {
    state_.call = {"MPI_" + text_in(call->name),
                   unless_none(call->peer),
                   unless_none(call->tag),
                   call->bytes == CallRecord::kNone ? std::nullopt : std::optional(call->bytes),
                   call->direction == Direction::sending,
                   unless_none(call->root),
                   call->communicator == CallRecord::kNone ? 0 : call->communicator};
  }
  state_.talks_to_agent = state_.is_mpi && pmi_speaker_ == 0 && state_.phase > Phase::reach_init;
  if (state_.talks_to_agent) {
    if (std::exchange(state_.progress, slot_.call.stores()) != state_.progress)
      progressed_at_ = now();
    state_.position = Position{};
    if (state_.waiting && state_.call)
      state_.position = {state_.call->name, Source::board, now() - progressed_at_};
  }
  state_.is_mpi |= slot_.links_minimpi;
  if (slot_.crash_signal != 0) state_.crash = read_crash(slot_, state_.software.program);
}

// Describes the process that matters: the MPI one or, before there is one, the wrapper's youngest.
void RankProcess::read_processes() {
  std::vector<pid_t> family{pid_};
  const Connection* known =
      speaker_ != nullptr || connections_.empty() ? speaker_ : &connections_.back();
  if (pmi_speaker_ != 0) {
    family = {pmi_speaker_};
  } else if (known != nullptr && known->pid != 0) {
    family = {known->pid};
  } else if (state_.phase == Phase::load) {
    family = family_of(pid_);
  }
  const bool may_list = listings_due_ == 0;
  Seconds cpu_seconds = 0;
  uint64_t bytes_read = 0;
  for (const pid_t pid : family) {
    const auto process = describe_process(pid);
    if (!process || process->state == "Z") continue;
    state_.process = *process;
    state_.process.cpu_seconds = cpu_seconds += process->cpu_seconds;
    state_.process.bytes_read = bytes_read += process->bytes_read;
    if (!state_.is_mpi && pmi_speaker_ == 0 && !launch_.plain && may_list) recognise(pid);
  }
}

void RankProcess::recognise(pid_t pid) {
  ++listings_due_;
  libraries_.list_files(pid, [this, pid](const LibraryReader::Files& files) {
    --listings_due_;
    const auto library = std::ranges::find_if(files, is_mpi_library);
    if (library == files.end() || state_.is_mpi || pmi_speaker_ != 0) return;
    if (has_soname(*library, "libminimpi.so")) {
      state_.is_mpi = true;
    } else if (has_soname(*library, kOpenMpiSoname)) {
      state_.foreign_mpi = *library;
    } else if (pid > recognised_) {
      recognised_ = pid;
      libraries_.identify(state_, pid, files);
    }
  });
}

}  // namespace minimpi
