#include "tests/simulation/program.hpp"

#include <fmt/format.h>

namespace minimpi::simulation {
namespace {

constexpr int64_t kLarge = 10'000'000;

class Author {
 public:
  Author(Random& random, const Cluster& cluster)
      : random_(random), cluster_(cluster), ranks_(cluster.ranks()), program_(ranks_) {}

  std::vector<RankProgram> write(Bug bug, bool waits_long) {
    for (int left = random_.between(1, 3); left > 0; --left) add_pattern(bug == Bug::none);
    if (waits_long) long_wait();
    if (bug != Bug::none) plant(bug);
    for (int rank = 0; rank < ranks_; ++rank) {
      add(rank, {Action::finalize, "MPI_Finalize"});
      maybe_work(rank);
    }
    return std::move(program_);
  }

 private:
  void add_pattern(bool may_lose_track) {
    begin_pattern();
    if (may_lose_track && !cluster_.exact && random_.one_in(12)) {
      add(random_.below(ranks_), {Action::lose_track});
    }
    const auto pattern =
        random_.among({&Author::pipeline, &Author::pipeline, &Author::halo, &Author::halo,
                       &Author::shift, &Author::gather, &Author::collective, &Author::late_thread});
    (this->*pattern)();
  }

  void begin_pattern() {
    // Tags 16 apart share a lane of the ledger.
    tag_ += random_.among({2, 16});
    first_ = random_.below(ranks_);
  }

  void pipeline() {
    const int64_t bytes = size();
    for (int place = 0; place < ranks_; ++place) {
      if (place > 0) {
        const int tag = random_.one_in(4) ? kAny : tag_;
        call(at(place), {false, at(place - 1), tag, bytes});
      }
      maybe_work(at(place));
      if (place + 1 < ranks_) {
        call(at(place), {true, at(place + 1), tag_, bytes, kWorld, random_.one_in(5)});
      }
    }
  }

  // The note is received only after the wait, so the program relies on its being buffered.
  void halo() {
    const int64_t bytes = random_.one_in(2) ? random_.between(1, 12) * kLarge / 10 : size();
    const int64_t note = random_.among<int64_t>({0, 4, 4, 4, cluster_.eager_limit});
    const int note_tag = tag_ + 1;
    const Step wait = random_.among<Step>({{Action::wait_all, "MPI_Waitall"},
                                           {Action::wait_all, "MPI_Waitall"},
                                           {Action::wait_any, "MPI_Waitany"},
                                           {Action::test_all, "MPI_Testall"}});
    for (int place = 0; place < ranks_; ++place) {
      const int rank = at(place);
      maybe_work(rank);
      start(rank, {false, at(place - 1), tag_, bytes});
      start(rank, {true, at(place + 1), tag_, bytes});
      if (note > 0) start(rank, {true, at(place + 1), note_tag, note});
    }
    if (random_.one_in(4)) random_.one_in(2) ? shift() : collective();
    for (int place = 0; place < ranks_; ++place) {
      const int rank = at(place);
      if (random_.one_in(4)) maybe_work(rank);
      add(rank, wait);
      for (int more = note > 0 ? 2 : 1; more > 0 && wait.action == Action::wait_any; --more) {
        add(rank, wait);
      }
      if (note > 0) call(rank, {false, at(place - 1), note_tag, note});
    }
  }

  void shift() {
    const int64_t bytes = size();
    for (int place = 0; place < ranks_; ++place) {
      maybe_work(at(place));
      add(at(place), {Action::transfer,
                      "MPI_Sendrecv",
                      {{false, at(place - 1), tag_, bytes}, {true, at(place + 1), tag_, bytes}}});
    }
  }

  // By wildcards, one after another or all at once.
  void gather() {
    const int64_t bytes = size();
    const bool at_once = random_.one_in(2);
    for (int place = 1; place < ranks_; ++place) {
      const Transfer receive{false, kAny, tag_, bytes};
      at_once ? start(first_, receive) : call(first_, receive);
      maybe_work(at(place));
      call(at(place), {true, first_, tag_, bytes});
    }
    if (at_once) add(first_, {Action::wait_all, "MPI_Waitall"});
  }

  void collective() {
    const std::string_view name =
        random_.among({"MPI_Barrier", "MPI_Allreduce", "MPI_Bcast", "MPI_Reduce"});
    const int communicator = ranks_ > 2 && random_.one_in(3) ? kAllButLast : kWorld;
    const int64_t bytes = name == "MPI_Barrier" ? 0 : size();
    for (int rank = 0; rank < size_of(communicator, ranks_); ++rank) {
      maybe_work(rank);
      join_collective(rank, name, communicator, bytes);
    }
  }

  // Along a chain, so that a member depends on others than the root, and some return early.
  void join_collective(int rank, std::string_view name, int communicator, int64_t bytes) {
    const int members = size_of(communicator, ranks_);
    const int root = first_ % members;
    const int place = (rank - root + members) % members;
    Step step{Action::collective, name};
    const auto with = [&](int other, bool sends) {
      if (other < 0 || other == members) return;
      const int tag = static_cast<int>(name.size());  // it differs for each kind
      step.transfers.push_back(
          {sends, (root + other) % members, tag, bytes, communicator, false, true});
    };
    if (name != "MPI_Bcast") {
      with(place + 1, false);
      with(place - 1, true);
    }
    if (name != "MPI_Reduce") {
      with(place - 1, false);
      with(place + 1, true);
    }
    if (name == "MPI_Bcast" || name == "MPI_Reduce") step.root = root;
    add(rank, std::move(step));
  }

  // Both main threads receive first, and only a second thread gets them going.
  void late_thread() {
    if (cluster_.exact) return pipeline();  // it has no MPI_THREAD_MULTIPLE
    const int64_t bytes = size();
    program_[at(0)].helpers.push_back(
        {work(), {Action::transfer, "MPI_Send", {{true, at(1), tag_, bytes, kCopy}}}});
    add(at(0), {Action::spawn});
    call(at(0), {false, at(1), tag_, 4});
    add(at(0), {Action::join});
    maybe_work(at(1));
    call(at(1), {false, at(0), tag_, bytes, kCopy});
    call(at(1), {true, at(0), tag_, 4});
  }

  // Short of the 5 minutes after which even a rank at work is mentioned.
  void long_wait() {
    begin_pattern();
    const Step reason{.action = random_.among({Action::compute, Action::sleep, Action::read,
                                               Action::write, Action::run_child}),
                      .ticks = random_.between(400, 2000)};
    if (random_.one_in(4)) return poll_with_slow_progress(reason);
    add(first_, reason);
    random_.one_in(2) ? hand_out(/*polls=*/false) : collective();
  }

  void poll_with_slow_progress(const Step& reason) {
    constexpr int kMessages = 8;
    for (int message = 0; message < kMessages; ++message) {
      add(first_, {.action = reason.action, .ticks = reason.ticks / kMessages});
      hand_out(/*polls=*/true);
    }
  }

  // From a master to workers that have been idle.
  void hand_out(bool polls) {
    for (int place = 1; place < ranks_; ++place) {
      call(first_, {true, at(place), tag_, 4});
      start(at(place), {false, random_.one_in(3) ? kAny : first_, tag_, 4});
      add(at(place),
          polls ? Step{Action::test_all, "MPI_Testall"} : Step{Action::wait_all, "MPI_Waitall"});
    }
  }

  // Each hangs on any MPI that the model can be.
  void plant(Bug bug) {
    begin_pattern();
    const int one = at(0);
    const int other = at(1);
    for (int rank = 0; rank < ranks_; ++rank) maybe_work(rank);
    is_planting_ = true;
    switch (bug) {
      case Bug::receives_first:
      case Bug::sends_first:
        for (const bool sends : {bug == Bug::sends_first, bug != Bug::sends_first}) {
          call(one, {sends, other, tag_, kLarge});
          call(other, {sends, one, tag_, kLarge});
        }
        break;
      case Bug::blocked_rank: add(one, {Action::block}); break;
      case Bug::vain_poll:
        start(one, {false, other, tag_, 4});
        add(one, {Action::test_all, "MPI_Testall"});
        break;
      case Bug::wrong_tag: call(other, {true, one, tag_ + 1, size()}); [[fallthrough]];
      case Bug::missing_send: call(one, {false, random_.one_in(3) ? kAny : other, tag_, 4}); break;
      case Bug::unmatched_in_waitall:
        start(one, {false, other, tag_, 1000});
        start(one, {true, other, tag_ + 1, kLarge});
        add(one, {Action::wait_all, "MPI_Waitall"});
        call(other, {true, one, tag_, 1000});
        break;
      case Bug::other_collective: join_collective(other, "MPI_Barrier", kCopy, 0); [[fallthrough]];
      default:
        for (int rank = 0; rank < ranks_; ++rank) {
          if (rank != other) join_collective(rank, "MPI_Allreduce", kCopy, 8);
        }
    }
    is_planting_ = false;
    if (random_.one_in(2)) collective();
  }

  [[nodiscard]] int at(int place) const { return (first_ + place + ranks_) % ranks_; }

  int64_t size() {
    if (random_.one_in(60)) return 4 * kLarge;
    return random_.among<int64_t>({4, 4, 1000, 1000, 100'000, 100'000, 2'000'000});
  }

  Step work() {
    const Ticks longest = random_.one_in(200) ? 400 : random_.among({5, 15, 15, 45});
    return {.action = random_.among({Action::compute, Action::sleep}),
            .ticks = random_.between(1, longest)};
  }

  void maybe_work(int rank) {
    if (random_.one_in(2)) add(rank, work());
  }

  void call(int rank, const Transfer& transfer) {
    const char* send = transfer.synchronous ? "MPI_Ssend" : "MPI_Send";
    add(rank, {Action::transfer, transfer.sends ? send : "MPI_Recv", {transfer}});
  }

  void start(int rank, const Transfer& transfer) {
    add(rank, {Action::start, transfer.sends ? "MPI_Isend" : "MPI_Irecv", {transfer}});
  }

  void add(int rank, Step step) {
    step.is_bug = is_planting_;
    program_[rank].main.push_back(std::move(step));
  }

  Random& random_;
  const Cluster& cluster_;
  int ranks_;
  std::vector<RankProgram> program_;
  bool is_planting_ = false;
  int tag_ = 0;    // of the present pattern, which may use the next too
  int first_ = 0;  // and the rank with which it starts
};

std::string describe_steps(const std::vector<Step>& steps) {
  std::string text;
  for (const Step& step : steps) {
    text += fmt::format("  {}", step.name.empty() ? name_of(step.action) : step.name);
    if (step.ticks > 0) text += fmt::format(" {:.1f} s", step.ticks * kTick);
    for (const Transfer& each : step.transfers) {
      text += fmt::format(" ({} {}, tag {}, {} B)", each.sends ? "to" : "from", each.peer, each.tag,
                          each.bytes);
    }
    text += step.is_bug ? "  <- the bug\n" : "\n";
  }
  return text;
}

}  // namespace

std::vector<RankProgram> draw_program(Random& random, const Cluster& cluster, Bug bug,
                                      bool waits_long) {
  return Author(random, cluster).write(bug, waits_long);
}

std::string describe(const std::vector<RankProgram>& program) {
  std::string text;
  for (size_t rank = 0; rank < program.size(); ++rank) {
    text += fmt::format("rank {}\n{}", rank, describe_steps(program[rank].main));
    for (const auto& helper : program[rank].helpers) text += " a thread\n" + describe_steps(helper);
  }
  return text;
}

}  // namespace minimpi::simulation
