#include "launcher/agent/rank_process.hpp"

#include <csignal>

#include "common/local_socket.hpp"
#include "launcher/agent/resources.hpp"
#include "launcher/stacks/mpi_library.hpp"

namespace minimpi {
namespace {

constexpr size_t kMostFallbacks = 4;

}  // namespace

RankProcess::RankProcess(int rank, const bool& links_minimpi, const Launch& launch,
                         LibraryReader& libraries, Listener listener)
    : links_minimpi_(links_minimpi),
      launch_(launch),
      libraries_(libraries),
      listener_(std::move(listener)),
      state_{.rank = rank} {
  enter(Phase::agent);
}

void RankProcess::start(const Command& command, EventLoop& loop) {
  enter(Phase::exec);
  Child child = spawn(command);
  pid_ = state_.process.pid = child.pid;
  exec_result_ = std::move(child.exec_result);
  loop.when_exited(pid_, [this](Exit exit) { on_exit(exit); });
}

bool RankProcess::introduce(const Hello& hello) {
  choose_board();
  if (phase_ > Phase::reach_init || (board_ && board_->phase() > Phase::reach_init)) return false;
  read_exec_result();
  state_.is_mpi = true;
  state_.library = {hello.library, hello.version, hello.protocol};
  return hello.protocol == kProtocol;
}

void RankProcess::attach(Channel connection, BoardReader board) {
  const pid_t pid = peer_process(connection.input());
  enter(Phase::reach_init);
  const bool owner_lives = std::ranges::any_of(
      connections_, [&](const Connection& each) { return each.open && each.board == board_; });
  Connection& added = connections_.emplace_back(
      Connection{std::move(connection), pid, std::make_shared<BoardReader>(std::move(board))});
  if (!owner_lives || pid == pid_) adopt_board(added);
  note_resources(state_, pid);
  read_from(added);
}

void RankProcess::watch(EventLoop& loop) {
  loop.when_readable(exec_result_.get(), [this] { read_exec_result(); });
  choose_board();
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
    enter(Phase::load);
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
  find_board(speaker);
  state_.unrecorded = !board_ && launch_.roster.settings.record;
  libraries_.list_files(speaker, [this, speaker, then](const LibraryReader::Files& files) {
    libraries_.identify(state_, speaker, files);
    then();
  });
}

void RankProcess::enter(Phase phase) {
  if (phase > phase_) timeline_.push_back({phase, now() - launched_at_});
  phase_ = phase;
  if (!board_ || phase == Phase::finished) state_.phase = phase;
}

void RankProcess::abort(Abort abort) {
  // Some MPIs go on after asking to be killed. Stopped, the rank keeps its connections open, so
  // that its peers do not fail too.
  if (pmi_speaker_ != 0) kill(pmi_speaker_, SIGSTOP);
  if (abort.cause == AbortCause::mpi_error) libraries_.look_for_other_mpis(state_, board_owner_);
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
              if (state_.fallbacks.size() < kMostFallbacks) {
                state_.fallbacks.push_back(fallback.failure);
              }
            },
        },
        *message);
  }
  if (!connection.open && speaker_ == &connection) speaker_ = nullptr;
}

void RankProcess::note(LinkReport report) {
  std::erase_if(state_.links, [&](const LinkReport& old) { return old.peer == report.peer; });
  if (report.state != LinkState::up) return state_.links.push_back(std::move(report));
  const std::vector<int>& nodes = launch_.roster.node_of_rank;
  if (report.peer >= 0 && report.peer < std::ssize(nodes)) {
    state_.note_node_reached(nodes[report.peer]);
  }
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
  const bool connected = std::ranges::any_of(connections_, &Connection::open);
  const pid_t watched =
      pmi_speaker_ == 0 && board_ && board_->has_ledger() ? board_owner_ : pmi_speaker_;
  const bool gone = watched != 0 ? kill(watched, 0) != 0 : !connected;
  read_board(gone || state_.exit);
  state_.departed =
      gone && state_.phase < Phase::finished && (state_.phase > Phase::reach_init || state_.crash);
  if (pid_ != 0 && !state_.exit) read_processes();
  if (state_.ended()) note_resources_at_end(state_);
  if (!board_) state_.waiting = state_.at_barrier || state_.in_call();
  return state_;
}

void RankProcess::adopt_board(const Connection& connection) {
  board_ = connection.board;
  board_owner_ = connection.pid;
}

void RankProcess::find_board(pid_t pid) {
  std::optional<BoardReader> found = BoardReader::of_process(pid);
  board_ =
      found && found->has_ledger() ? std::make_shared<BoardReader>(std::move(*found)) : nullptr;
  board_owner_ = pid;
  state_.wait.reset();
}

void RankProcess::choose_board() {
  if (board_ && board_->phase() > Phase::reach_init) return;
  for (const Connection& connection : connections_) {
    if (connection.board->phase() > Phase::reach_init) return adopt_board(connection);
  }
}

void RankProcess::read_board(bool gone) {
  choose_board();
  state_.is_mpi |= links_minimpi_;
  state_.phase = phase_;
  state_.timeline = timeline_;
  if (!board_) return;
  // A process that ends before MPI_Init may have been only a helper, until the rank ends too.
  const bool in_mpi = board_->phase() > Phase::reach_init;
  if (in_mpi || board_owner_ == pid_ || state_.exit) {
    board_->read_ending(state_, gone);
  }
  if (!in_mpi) return;

  if (phase_ != Phase::finished) state_.phase = board_->phase();
  std::erase_if(state_.timeline,
                [](const PhaseEntry& each) { return each.phase > Phase::reach_init; });
  for (const auto& [phase, at] : board_->timeline()) {
    if (phase > Phase::reach_init) state_.timeline.push_back({phase, at - launched_at_});
  }
  board_->read(state_, board_owner_);
  if (!state_.waiting) state_.blocked.reset();
  const int ranks = static_cast<int>(launch_.roster.node_of_rank.size());
  // A rank that runs alone means other ranks by the same numbers.
  if (board_->place() != std::pair(state_.rank, ranks)) state_.wait.reset();
  state_.talks_to_agent = !board_->has_ledger();
  board_->note_nodes_reached(state_, launch_.roster.node_of_rank);
}

// Describes the process that matters: the MPI one or, before there is one, the wrapper's youngest.
void RankProcess::read_processes() {
  std::vector<pid_t> family{pid_};
  const bool connected = std::ranges::any_of(connections_, &Connection::open);
  if (pmi_speaker_ != 0) {
    family = {pmi_speaker_};
  } else if (board_ && board_owner_ != 0 && (connected || state_.phase > Phase::reach_init)) {
    family = {board_owner_};
  } else if (state_.phase <= Phase::reach_init) {
    family = family_of(pid_);
  }
  // A wrapper may go on to other work when its MPI program has ended.
  if (state_.phase == Phase::finished && !describe_process(family.at(0))) family = family_of(pid_);
  const bool may_list = listings_due_ == 0;
  Seconds cpu_seconds = 0;
  uint64_t bytes_read = 0;
  for (const pid_t pid : family) {
    const auto process = describe_process(pid);
    if (!process || process->state == "Z") continue;
    state_.process = *process;
    if (const auto limits = limits_of_process(pid)) state_.limits = limits;
    state_.process.cpu_seconds = cpu_seconds += process->cpu_seconds;
    state_.process.bytes_read = bytes_read += process->bytes_read;
    if (pid == recognised_ && !board_ && pmi_speaker_ == 0) find_board(pid);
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
    } else if (pid > recognised_) {
      recognised_ = pid;
      libraries_.identify(state_, pid, files);
    }
  });
}

}  // namespace minimpi
