#include "launcher/agent/board_reader.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <atomic>
#include <csignal>
#include <utility>

#include "common/board.hpp"
#include "common/old_glibc.h"
#include "launcher/agent/board_fields.hpp"
#include "launcher/agent/procfs.hpp"
#include "launcher/stacks/thread_ids.hpp"

namespace minimpi {
namespace {

constexpr size_t kRecordersSize = sizeof(board) + sizeof(board_traffic);

CallState state_of(const board_call& call) {
  return {.name = function_in(call.name),
          .peer = unless_none(call.peer),
          .tag = call.direction == kBoardCollective ? std::nullopt : unless_none(call.tag),
          .bytes = unless_none<int64_t>(call.bytes),
          .sending = call.direction == kBoardSending,
          .root = unless_none(call.root),
          .communicator = unless_none<int64_t>(call.communicator).value_or(0)};
}

}  // namespace

void BoardReader::Unmap::operator()(const board* pages) const {
  munmap(const_cast<board*>(pages), size);
}

std::optional<BoardReader> BoardReader::of_file(const Fd& file) {
  // Reading a page that had been cut off would raise SIGBUS.
  const int seals = fcntl(file.get(), F_GET_SEALS);
  struct stat status {};
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || fstat(file.get(), &status) != 0) {
    return std::nullopt;
  }
  const auto size = static_cast<size_t>(status.st_size);
  if (size != kRecordersSize && size != kRecordersSize + sizeof(board_exact)) return std::nullopt;
  void* pages = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.get(), 0);
  if (pages == MAP_FAILED) return std::nullopt;
  return BoardReader(static_cast<const board*>(pages), size);
}

std::optional<BoardReader> BoardReader::of_process(pid_t pid, bool lock) {
  std::optional<BoardReader> best;
  const std::string directory = fmt::format("/proc/{}/fd/", pid);
  for (const std::string& number : names_in(directory)) {
    if (proc_link(pid, "fd/" + number) != "/memfd:" BOARD_FILE_NAME " (deleted)") continue;
    const Fd file(open((directory + number).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    auto reader = of_file(file);
    if (!reader) continue;
    const board_header& header = reader->board_->header;
    if (read_once(header.magic) == BOARD_MAGIC && header.version == BOARD_VERSION &&
        header.size == sizeof(board) && header.pid == InnerIds(pid)(pid) &&
        (!best || reader->exact() == nullptr)) {
      best = std::move(reader);
      const struct flock whole { .l_type = F_RDLCK };
      if (lock) fcntl(file.get(), F_OFD_SETLK, &whole);
    }
  }
  return best;
}

const board_traffic& BoardReader::traffic() const {
  return *reinterpret_cast<const board_traffic*>(board_.get() + 1);
}

const board_exact* BoardReader::exact() const {
  return board_.get_deleter().size == kRecordersSize
             ? nullptr
             : reinterpret_cast<const board_exact*>(&traffic() + 1);
}

std::vector<pid_t> BoardReader::threads_of_mpi() const {
  if (exact() != nullptr) return {};
  const auto of_library = first_of(traffic().library_threads, traffic().library_thread_count);
  std::vector<pid_t> threads(of_library.begin(), of_library.end());
  for (const board_thread& thread : first_of(board_->threads, board_->thread_count)) {
    if (read_once(thread.waiting) != 0) threads.push_back(thread.tid);
  }
  return threads;
}

Phase BoardReader::phase() const {
  return phase_of(
      static_cast<board_phase>(std::min<uint32_t>(read_once(board_->phase), kBoardFinished)));
}

std::optional<std::pair<int, int>> BoardReader::place() const {
  if (phase() < Phase::ready) return std::nullopt;
  const std::pair place(read_once(board_->rank), read_once(board_->ranks));
  return place.first >= 0 && place.first < place.second ? std::optional(place) : std::nullopt;
}

std::optional<uint64_t> BoardReader::waits_at() const {
  return threads_of_mpi().size() > read_once(traffic().library_thread_count)
             ? std::optional(read_once(board_->progress))
             : std::nullopt;
}

bool BoardReader::has_crashed() const { return read_once(board_->crash.ending) == kBoardCrashed; }

std::vector<PhaseEntry> BoardReader::timeline() const {
  std::vector<PhaseEntry> entries;
  for (int index = 0; index < kBoardPhases; ++index) {
    const Phase entered = phase_of(static_cast<board_phase>(index));
    const Seconds at = board_->entered[index];
    if (at > 0 && std::isfinite(at) && entered <= phase()) entries.push_back({entered, at});
  }
  return entries;
}

bool BoardReader::read(RankState& rank, pid_t pid) {
  const auto threads = first_of(board_->threads, board_->thread_count);
  const auto waiter = std::ranges::find_if(
      threads, [](const board_thread& each) { return read_once(each.waiting) != 0; });
  const board_thread& thread = waiter != threads.end() ? *waiter : board_->threads[0];
  const uint64_t sequence = read_once(thread.sequence);
  if (board_call call{}; board_load_call(&thread, &call) && call.name[0] != '\0') {
    rank.call = state_of(call);
  }
  rank.waiting = waiter != threads.end();
  rank.attention = read_once(board_->attention);
  rank.progress = read_once(board_->progress);

  // A longer gap between readings means that we were suspended, and so most likely was the rank.
  const Seconds step = std::min(now() - std::exchange(read_at_, now()), kHeartbeat);
  const std::array<uint64_t, 2> seen{static_cast<uint64_t>(&thread - board_->threads), sequence};
  call_unchanged_for_ = std::exchange(call_seen_, seen) == seen ? call_unchanged_for_ + step : 0;
  rank.position = Position{};
  if (rank.waiting && rank.call) {
    rank.position = {rank.call->name, Source::board, call_unchanged_for_};
  }
  read_wait(rank, pid, step);
  read_standstill(rank, step);
  rank.exception = exception_in(*board_);
  return poller_ != nullptr;
}

void BoardReader::read_standstill(RankState& rank, Seconds step) {
  const bool has_moved = std::exchange(progress_seen_, rank.progress) != rank.progress;
  unmoved_for_ = has_moved ? 0 : unmoved_for_ + step;
  since_poll_ += step;
  for (const board_thread& thread : first_of(board_->threads, board_->thread_count)) {
    const uint32_t polls = read_once(thread.empty_polls);
    if (std::exchange(polls_seen_[&thread - board_->threads], polls) == polls) continue;
    poller_ = &thread;
    since_poll_ = 0;
  }
  if (has_moved || since_poll_ > kStaleAfter || rank.waiting) poller_ = nullptr;
  if (poller_ == nullptr) polled_.reset();
  if (poller_ != nullptr && !polled_) polled_.emplace(traffic());

  // A loop may have several polls, and it is no news which of them came last.
  std::optional<Polling> polling = std::move(rank.standing.polling);
  rank.standing = {};
  if (unmoved_for_ < kHeldAfter) return;
  rank.standing = copy_standstill(*board_, traffic());
  if (!polled_) return;
  // The copy may be torn between two polls. Waiting for one that is not could take for ever.
  if (board_call call{}; board_load_call(poller_, &call) || call.name[0] != '\0') {
    if (!polling) polling = copy_polling(*board_, call);
    polled_->add_new(traffic(), call, polling->operations);
  }
  rank.standing.polling = std::move(polling);
}

std::optional<BoardReader::Poller> BoardReader::poller() const {
  if (poller_ == nullptr) return std::nullopt;
  return Poller{poller_->tid, read_once(poller_->polling) != 0};
}

// Not any thread's, since a program may keep one in MPI_Recv just to listen.
std::optional<board_call> BoardReader::present_call() const {
  const board_thread& thread = board_->threads[0];
  if (read_once(thread.waiting) == 0 && read_once(thread.polling) == 0) return std::nullopt;
  board_call call{};
  board_load_call(&thread, &call);
  if (thread.awaits == kBoardAwaitsCall) return call;
  // Of several requests, nobody knows which are complete.
  int awaited = 0;
  for (const board_request& request : first_of(traffic().requests, traffic().request_count)) {
    if (!request.pending || request.awaited_by != 1) continue;
    call.peer = ++awaited == 1 || call.peer == request.call.peer ? request.call.peer : BOARD_NONE;
    if (call.peer == BOARD_NONE) break;
  }
  return call;
}

bool BoardReader::take_vain_polls() {
  const uint32_t polls = read_once(board_->threads[0].empty_polls);
  return std::exchange(polls_taken_, polls) != polls;
}

std::vector<MemberRun> BoardReader::members_of(int64_t communicator) const {
  for (const auto& each : first_of(traffic().communicators, traffic().communicator_count)) {
    if (each.id == communicator) return members_in(each);
  }
  return {{0, 1, read_once(board_->ranks)}};
}

Frame BoardReader::caller_of(const board_call& call) const {
  return caller_frame(*board_, call.caller);
}

// The record is copied once, and holds until the sequence changes.
void BoardReader::read_wait(RankState& rank, pid_t pid, Seconds step) {
  const uint64_t sequence = read_once(traffic().sequence);
  traffic_unchanged_for_ += step;
  if (std::exchange(traffic_seen_, sequence) != sequence) {
    traffic_unchanged_for_ = 0;
    rank.wait.reset();
  }
  // minimpi's library has done its own waiting.
  const bool is_due = exact() != nullptr || traffic_unchanged_for_ >= kReadLedgerAfter;
  const bool waits = phase() >= Phase::ready && (rank.waiting || traffic().closed);
  if (!waits || sequence % 2 != 0 || !is_due) return;
  if (!rank.wait) {
    rank.wait = copy_wait_record(*board_, traffic(), exact());
    rank.wait->free_threads = exact() == nullptr;
  }
  // Only a thread that is outside MPI could start another.
  if (rank.wait->free_threads) {
    const std::optional<pid_t> thread = first_free_thread(*board_, traffic(), pid);
    rank.wait->free_threads = thread.has_value();
    rank.wait->free_thread = thread.value_or(0);
  }
  std::atomic_thread_fence(std::memory_order_acquire);
  if (read_once(traffic().sequence) != sequence) rank.wait.reset();
}

void BoardReader::read_ending(RankState& rank, bool gone) const {
  rank.ended_by_program = read_once(board_->ended_by_program) != 0;
  const board_crash& record = board_->crash;
  const uint32_t ending = read_once(record.ending);
  const bool not_survived =
      gone && record.progress == board_->progress && phase() < Phase::finished;
  if (ending == kBoardAlive || (ending == kBoardCaught && !not_survived)) return;
  std::vector<Frame> frames;
  for (const uint64_t address : first_of(record.frames, record.frame_count)) {
    CallSite site = site_of(*board_, address);
    frames.push_back({std::move(site.module), site.offset});
  }
  if (ending == kBoardExited) {
    rank.exit_frames = std::move(frames);
  } else if (const int signal = read_once(record.signal); signal > 0 && signal < NSIG) {
    rank.crash = {signal, record.address, std::move(frames), record.stack_used};
  }
}

void BoardReader::note_nodes_reached(RankState& rank, const std::vector<int>& node_of_rank) {
  const auto note_sender = [&](int64_t sender) {
    if (sender >= 0 && sender < std::ssize(node_of_rank)) {
      rank.note_node_reached(node_of_rank[sender]);
    }
  };
  const auto communicators = first_of(traffic().communicators, traffic().communicator_count);
  for (size_t index = 0; index < communicators.size() && !rank.has_reached_every_node; ++index) {
    const board_communicator& communicator = communicators[index];
    // It may still be inside the latest.
    if (communicator.collectives < 2 || members_given_[index]) continue;
    members_given_[index] = true;
    for (const board_run run : first_of(communicator.members, communicator.run_count)) {
      rank.has_reached_every_node |= run.count >= std::ssize(node_of_rank);
      for (int64_t step = 0; step < run.count && !rank.has_reached_every_node; ++step) {
        note_sender(run.first + step * run.stride);
      }
    }
  }
  if (rank.has_reached_every_node) return rank.nodes_reached.clear();
  for (const board_account& account : traffic().ledger) {
    if (account.name == 0 && exact() != nullptr) return;
    if (account.name != 0 && account.received > 0) note_sender((account.name - 1) / kBoardLanes);
  }
}

}  // namespace minimpi
