// The head's loop without its I/O: ranks report, time passes, and probes end as the test says.
#include <catch2/catch.hpp>
#include <csignal>

#include "common/text.hpp"
#include "diagnosis/model/state_tracker.hpp"
#include "diagnosis/policy/decide.hpp"
#include "diagnosis/policy/diagnose.hpp"
#include "diagnosis/report/text.hpp"
#include "diagnosis/rules/describe.hpp"
#include "tests/unit/fabrics.hpp"
#include "tests/unit/status_of.hpp"

namespace minimpi {
namespace {

enum class Answer { passes, fails, not_tried };

// A running job with one rank on each node.
class SimulatedJob {
 public:
  explicit SimulatedJob(int nodes, const Settings& settings = {}) : job{.settings = settings} {
    std::vector<int> node_of_rank;
    for (const Inventory& inventory : nodes_with(nodes, {roce_port})) {
      const std::string name = fmt::format("n{}", job.nodes.size());
      node_of_rank.push_back(static_cast<int>(job.nodes.size()));
      job.nodes.push_back({.name = name,
                           .login = {.stage = LoginStage::joined},
                           .facts = {.hostname = name, .network_id = name},
                           .inventory = inventory,
                           .survey = OrderState::answered});
    }
    job.agreement = agree(job.parties(), settings);
    job.initialized = true;
    tracker_.add_ranks(node_of_rank);
    for (int rank = 0; rank < nodes; ++rank) {
      report(rank, [](RankState& state) {
        state.phase = Phase::ready;
        state.position = Position{"MPI_Recv"};
        state.waiting = state.is_mpi = state.talks_to_agent = true;
        state.process.pid = 100;
      });
    }
  }

  template <class Change>
  void report(int rank, Change change) {
    RankState state = job.ranks[rank].state;
    change(state);
    agents_[rank].start_afresh();  // so that the next change starts from these counters
    hear(rank, status_of(agents_[rank], {state}));
  }

  void hear(int node, FromAgent message) { tracker_.on_message(node, message); }

  void report_link(int rank, int peer, LinkState link) {
    report(rank, [&](RankState& state) {
      std::erase_if(state.links, [&](const LinkReport& old) { return old.peer == peer; });
      if (link != LinkState::up) state.links.push_back({peer, link});
    });
  }

  // Stops early if the job is to be stopped.
  void run_for(Seconds time) {
    for (const Seconds end = job.elapsed + time; job.elapsed < end && !stopped;) {
      tracker_.advance_to(job.elapsed + 0.5);
      finish_probes();
      const Analysis analysis = Analysis::of_next_pass(job);
      const Diagnosis diagnosis = diagnose(analysis);
      const Actions actions = decide(analysis, diagnosis);
      findings = diagnosis.findings;
      stopped = actions.stop;
      for (const Probe& probe : actions.probes) tracker_.on_probe_ordered(probe);
      probes_run += actions.probes.size();
      said += announcer_.interim(job, findings);
    }
  }

  [[nodiscard]] std::string verdict() const {
    if (findings.empty()) return "nothing";
    return fmt::format("{} {} {}", name_of(findings[0].severity), findings[0].code,
                       join(findings[0].hosts, ","));
  }

  Snapshot job;
  std::function<Answer(const Probe&)> network = [](const Probe&) { return Answer::passes; };
  std::vector<Finding> findings;
  std::string said;
  size_t probes_run = 0;
  bool stopped = false;

 private:
  void finish_probes() {
    for (Probe& probe : job.probes) {
      const Answer answer = network(probe);
      if (probe.finished() || probe.age < (answer == Answer::fails ? 3 : 0)) continue;
      probe.at_caller =
          probe.at_answerer = {.finished = true,
                               .tried = answer != Answer::not_tried,
                               .received = answer == Answer::passes ? kProbeSizes.back() : 0};
    }
  }

  StateTracker tracker_{job};
  std::map<int, StatusWriter> agents_;
  Announcer announcer_{false};
};

auto cut_between(int one, int other) {
  return [=](const Probe& probe) {
    return probe.pair() == NodePair(one, other) ? Answer::fails : Answer::passes;
  };
}

TEST_CASE("a healthy job gets no probe and no word") {
  SimulatedJob run(4);
  run.run_for(100);
  CHECK(run.probes_run == 0);
  CHECK(run.said.empty());
  CHECK_FALSE(run.stopped);
}

TEST_CASE("a path that has never worked stops a job in its first minute, and not later") {
  const bool early = GENERATE(true, false);
  SimulatedJob run(4);
  run.run_for(early ? 10 : 70);
  run.network = cut_between(0, 2);
  run.report_link(0, 2, LinkState::connecting);
  run.run_for(8);
  CHECK(run.verdict() ==
        (early ? "error nodes-unreachable n0,n2" : "warning nodes-unreachable n0,n2"));
  CHECK(run.stopped == early);
}

TEST_CASE("an outage is warned of once, probed again, and ends the job at --link-timeout") {
  SimulatedJob run(3, {.link_timeout = 100});
  run.network = cut_between(0, 1);
  run.report_link(0, 1, LinkState::stalled);
  run.run_for(5);
  CHECK(run.verdict() == "warning nodes-unreachable n0,n1");
  const size_t at_first = run.probes_run;
  const std::string warning = run.said;
  run.run_for(90);
  CHECK(run.said == warning);
  CHECK(run.probes_run > 5 * at_first);
  CHECK(run.job.probes.size() <= 2 * at_first);
  CHECK_FALSE(run.stopped);
  run.run_for(10);
  CHECK(run.verdict() == "error nodes-unreachable n0,n1");
  CHECK(run.stopped);
}

TEST_CASE("a warning is withdrawn when the job moves, and not when probes merely pass") {
  SimulatedJob run(2);
  run.network = cut_between(0, 1);
  run.report_link(0, 1, LinkState::stalled);
  run.run_for(20);
  run.network = [](const Probe&) { return Answer::passes; };
  run.run_for(15);
  CHECK(run.verdict() == "nothing");
  CHECK_THAT(run.said, !Catch::Contains("no longer so"));
  run.report_link(0, 1, LinkState::up);
  run.run_for(1);
  CHECK_THAT(run.said, Catch::EndsWith("note[nodes-unreachable]: no longer so; the job goes on\n"));
  CHECK(run.job.probes.empty());
}

TEST_CASE("a job that waits out TCP's back-off after an outage is not called stalled") {
  SimulatedJob run(2, {.link_timeout = 1000});
  run.run_for(70);
  run.network = cut_between(0, 1);
  run.report_link(0, 1, LinkState::stalled);
  run.run_for(40);
  for (const int rank : {0, 1}) {
    run.report(rank, [](RankState& state) { state.position = {"MPI_Recv", Source::board, 40}; });
  }
  run.network = [](const Probe&) { return Answer::passes; };
  run.run_for(30);
  CHECK(run.verdict() == "nothing");
  CHECK_THAT(run.said, !Catch::Contains("mpi-stalled"));
  run.run_for(30);
  CHECK(run.verdict() == "warning link-failed n0,n1");
}

TEST_CASE("a probe that passed does not clear a path that dies later") {
  SimulatedJob run(2);
  run.report_link(0, 1, LinkState::stalled);
  run.run_for(2);
  run.network = cut_between(0, 1);
  run.run_for(12);
  CHECK(run.verdict() == "warning nodes-unreachable n0,n1");
}

TEST_CASE("a dead link is found behind any number of slow ones") {
  SimulatedJob run(16);
  for (int rank = 0; rank < 16; ++rank) {
    for (int peer = rank + 1; peer < 16; ++peer) run.report_link(rank, peer, LinkState::connecting);
  }
  run.network = cut_between(14, 15);
  run.run_for(9);
  CHECK(run.verdict() == "error nodes-unreachable n14,n15");
}

TEST_CASE("the paths of thousands of nodes are probed in a few rounds") {
  constexpr int kNodes = 2000;
  SimulatedJob run(kNodes);
  for (int rank = 0; rank + 1 < kNodes; ++rank) run.report_link(rank, rank + 1, LinkState::stalled);
  run.network = cut_between(kNodes - 2, kNodes - 1);
  run.run_for(9);
  CHECK(run.verdict() == "warning nodes-unreachable n1998,n1999");
}

TEST_CASE("there is no verdict on RDMA until TCP over the same wire has been tried") {
  SimulatedJob run(2);
  Answer over_tcp = Answer::not_tried;
  run.network = [&](const Probe& probe) {
    return probe.purpose == ProbePurpose::tcp_instead ? over_tcp : Answer::fails;
  };
  run.report_link(0, 1, LinkState::connecting);
  run.run_for(8);
  CHECK(run.verdict() == "nothing");
  over_tcp = Answer::passes;
  run.run_for(8);
  CHECK(run.verdict() == "error rdma-blocked n0,n1");
}

// Every rank is held in another MPI, and has its RDMA device open.
void hold_on_rdma(SimulatedJob& run) {
  for (int rank = 0; rank < run.job.ranks.count(); ++rank) {
    run.job.nodes[rank].inventory->ports[0].device_node = "/dev/infiniband/uverbs0";
    run.report(rank, [](RankState& state) {
      state.is_mpi = state.talks_to_agent = false;
      state.mpi = MpiLibrary{"/lib/libmpi.so.12", "MPICH 5"};
      state.position = Position{"MPI_Alltoall", Source::board, 3};
      state.descriptors.device_nodes = {"/dev/infiniband/uverbs0"};
    });
  }
}

TEST_CASE("a path that is only inferred is suspected, and only if no GID of its device works") {
  const bool other_gids_work = GENERATE(true, false);
  const int nodes = GENERATE(2, 3);
  SimulatedJob run(nodes);
  hold_on_rdma(run);
  run.network = [&](const Probe& probe) {
    const bool passes = probe.purpose == ProbePurpose::tcp_instead ||
                        (probe.purpose == ProbePurpose::alternative && other_gids_work);
    return passes ? Answer::passes : Answer::fails;
  };
  run.run_for(100);
  const std::string hosts = nodes == 2 ? "n0,n1" : "n0,n1,n2";
  CHECK(run.verdict() == (other_gids_work ? "nothing" : "warning rdma-blocked " + hosts));
  CHECK_FALSE(run.stopped);
}

TEST_CASE("what probes have shown outlasts a repeat that a busy node spoils") {
  SimulatedJob run(3);
  hold_on_rdma(run);
  const auto filter_on_n1 = [](const Probe& probe) {
    const bool passes =
        probe.purpose == ProbePurpose::tcp_instead || probe.pair() == NodePair(0, 2);
    return passes ? Answer::passes : Answer::fails;
  };
  run.network = filter_on_n1;
  // Its paths are then probed at other times than the first, and so with variants of their own.
  run.report(2, [](RankState& state) { state.descriptors = {}; });
  run.run_for(4);
  hold_on_rdma(run);
  run.run_for(40);
  REQUIRE(run.verdict() == "warning rdma-blocked n1");
  SECTION("by taking no part") {
    run.network = [](const Probe& /*probe*/) { return Answer::not_tried; };
  }
  SECTION("by answering one probe of a sound path too late") {
    run.network = [&](const Probe& probe) {
      return probe.purpose == ProbePurpose::as_job ? Answer::fails : filter_on_n1(probe);
    };
  }
  run.run_for(15);
  CHECK(run.verdict() == "warning rdma-blocked n1");
}

TEST_CASE("no path is inferred of ranks that have a network which we cannot probe") {
  const bool has_slingshot = GENERATE(false, true);
  SimulatedJob run(2);
  run.network = cut_between(0, 1);
  for (const int rank : {0, 1}) {
    run.report(rank, [&](RankState& state) {
      state.is_mpi = state.talks_to_agent = false;
      state.position = Position{"MPI_Recv", Source::board, 100};
      state.descriptors.device_nodes = {run.job.nodes[rank].ports().at(0).device_node};
      if (has_slingshot) state.descriptors.device_nodes.emplace_back("/dev/cxi0");
    });
  }
  run.run_for(60);
  CHECK(run.findings.at(0).code == (has_slingshot ? "mpi-stalled" : "nodes-unreachable"));
  CHECK((run.probes_run == 0) == has_slingshot);
}

TEST_CASE("a path stays the cause when its ranks close their devices before they are seen to die") {
  SimulatedJob run(3);
  const auto each_rank = [&](auto change) {
    for (const int rank : {0, 1, 2}) run.report(rank, change);
  };
  each_rank([&](RankState& state) {
    state.is_mpi = state.talks_to_agent = false;
    state.mpi = MpiLibrary{"/lib/libmpi.so.12", "MPICH 5"};
    state.position = Position{"MPI_Alltoall", Source::board, 10};
    state.descriptors.device_nodes = {run.job.nodes[0].ports().at(0).device_node};
  });
  run.network = [](const Probe& probe) {
    const bool is_filtered = probe.caller == 1 || probe.answerer == 1;
    return is_filtered && probe.purpose != ProbePurpose::tcp_instead ? Answer::fails
                                                                     : Answer::passes;
  };
  run.run_for(20);
  REQUIRE(run.verdict() == "warning rdma-blocked n1");
  each_rank([](RankState& state) { state.descriptors = {}; });
  run.run_for(1);
  each_rank([](RankState& state) { state.exit = Exit{.signal = SIGABRT}; });
  run.run_for(1);
  CHECK(run.verdict() == "error rdma-blocked n1");
}

// Ranks 0 and 1 of another MPI wait for each other.
void plant_deadlock(SimulatedJob& run) {
  for (const int rank : {0, 1}) {
    run.report(rank, [&](RankState& state) {
      state.is_mpi = state.talks_to_agent = false;
      state.wait = {
          .threads = {{.name = "MPI_Recv", .operations = {{.peer = 1 - rank, .tag = 0}}}}};
    });
  }
}

TEST_CASE("a deduced deadlock is told at once, and stops the job once that has been still") {
  SimulatedJob run(2, {.patience = 0.1});
  run.job.mode = GENERATE(Mode::run, Mode::watch);
  plant_deadlock(run);
  run.run_for(1);
  CHECK_THAT(run.said, Catch::StartsWith("error[deadlock]") &&
                           Catch::Contains("stop    once the job has been still for 30 s"));
  run.run_for(25);
  SECTION("bytes") {
    run.report(0, [](RankState& state) { ++state.activity.moved; });
  }
  SECTION("a thread") {
    run.report(1, [](RankState& state) { ++state.activity.computed; });
  }
  SECTION("a debugger") {
    run.report(1, [](RankState& state) { state.activity.traced = true; });
    run.run_for(100);
    run.report(1, [](RankState& state) { state.activity.traced = false; });
  }
  run.run_for(29);
  CHECK_FALSE(run.stopped);
  run.run_for(2);
  CHECK(run.stopped);
}

TEST_CASE("time in which a node is out of sight is no stillness") {
  SimulatedJob run(2, {.stop_after = 10});
  plant_deadlock(run);
  run.job.nodes[1].silent_for = 2;
  run.run_for(100);
  CHECK_FALSE(run.stopped);
  run.job.nodes[1].silent_for = 0;
  run.run_for(11);
  CHECK(run.stopped);
}

TEST_CASE("an error is withdrawn if the job moves, and --stop-after never stops nothing") {
  SimulatedJob run(2, {.keep_going = true});
  plant_deadlock(run);
  run.run_for(1000);
  CHECK_FALSE(run.stopped);
  run.report(0, [](RankState& state) { state.wait.reset(), ++state.progress; });
  run.run_for(1);
  CHECK_THAT(run.said, Catch::EndsWith("note[deadlock]: no longer so; the job goes on\n"));
}

TEST_CASE("miniwatch has no deadline that the user did not give") {
  const bool given = GENERATE(false, true);
  SimulatedJob run(2, {.init_timeout_given = given, .link_timeout_given = given});
  run.job.mode = Mode::watch;
  SECTION("for MPI_Init") {
    run.job.initialized = false;
    for (const int rank : {0, 1}) {
      run.report(rank, [](RankState& state) { state.phase = Phase::init; });
    }
  }
  SECTION("for an outage") {
    run.network = cut_between(0, 1);
    run.report_link(0, 1, LinkState::stalled);
  }
  run.run_for(700);
  CHECK(run.findings.at(0).severity == (given ? Severity::error : Severity::warning));
  CHECK(run.stopped == given);
}

TEST_CASE("a rank is missed only once every node has been searched afresh") {
  SimulatedJob run(2);
  run.job.mode = Mode::watch;
  run.job.ranks[1] = {.state = {.rank = 1}, .unseen = true};
  run.job.nodes[0].search = OrderState::answered;
  run.run_for(6);
  CHECK(run.verdict() == "nothing");
  const auto search_node_1 = [&] {
    run.job.nodes[1].search = OrderState::pending;
    run.hear(1, Found{});
    run.run_for(1);
  };
  search_node_1();  // after 6 s, as through an outage
  CHECK(run.verdict() == "nothing");
  search_node_1();
  CHECK(run.verdict() == "warning ranks-missing ");
}

TEST_CASE("a rank at a breakpoint before MPI_Init uses up none of the time for start-up") {
  SimulatedJob run(2);
  run.job.initialized = false;
  run.report(0, [](RankState& state) { state.phase = Phase::exchange; });
  run.report(1, [](RankState& state) {
    state = {.rank = 1, .phase = Phase::reach_init, .is_mpi = true, .process = {100, "app", "t"}};
  });
  run.run_for(1000);
  CHECK(run.verdict() == "warning rank-stopped n1");
  run.report(1, [](RankState& state) { state.process.state = "S"; });
  run.run_for(29);
  CHECK_FALSE(run.stopped);
  run.run_for(2);
  CHECK(run.verdict() == "error rank-late n1");
}

TEST_CASE("a rank is not late for the time in which its news could not come") {
  SimulatedJob run(2);
  run.job.initialized = false;
  run.report(0, [](RankState& state) { state.phase = Phase::exchange; });
  run.report(1, [](RankState& state) { state = {.rank = 1, .phase = Phase::agent}; });
  run.job.nodes[1].silent_for = 4;
  run.run_for(7);
  run.job.nodes[1].silent_for = 0;
  run.run_for(1);
  CHECK(run.verdict() == "nothing");
  run.run_for(5);
  CHECK(run.verdict() == "warning rank-late n1");
}

TEST_CASE("a rank that works before MPI_Init is stopped only by a deadline that is given") {
  const bool given = GENERATE(false, true);
  SimulatedJob run(2, {.init_timeout_given = given});
  run.job.initialized = false;
  run.report(0, [](RankState& state) { state.phase = Phase::exchange; });
  run.report(1, [](RankState& state) {
    state = {.rank = 1, .phase = Phase::reach_init, .is_mpi = true, .process = {100, "app", "S"}};
  });
  for (int second = 0; second < 400; ++second) {
    run.report(1, [](RankState& state) { ++state.activity.moved; });
    run.run_for(1);
  }
  CHECK(run.verdict() == (given ? "error rank-late n1" : "warning rank-late n1"));
  CHECK(run.stopped == given);
}

TEST_CASE("an unanswered call may be the program's own, while a rank is outside MPI") {
  const bool all_wait = GENERATE(false, true);
  const Answer answer = GENERATE(Answer::passes, Answer::fails);
  SimulatedJob run(2);
  run.network = [&](const Probe&) { return answer; };
  for (const int rank : {0, 1}) {
    run.report(rank, [&](RankState& state) {
      state.is_mpi = state.talks_to_agent = false;
      state.waiting = rank == 0 || all_wait;
      state.position = state.waiting ? Position{"MPI_Recv", Source::board, 100} : Position{};
      state.descriptors.listening = {5000};
      if (rank == 0) state.descriptors.stuck = {{"192.0.2.2", 5000, false, 3}};
    });
  }
  run.run_for(100);
  CHECK_FALSE(run.findings.empty());
  CHECK(run.stopped == (all_wait && answer == Answer::fails));
}

TEST_CASE("a walled node is blamed alone, in whichever order the job's calls are seen to stick") {
  SimulatedJob run(3);
  run.network = [](const Probe& probe) {
    return probe.answerer == 0 ? Answer::passes : Answer::fails;
  };
  for (const int rank : {0, 1, 2}) {
    run.report(rank, [&](RankState& state) {
      state.is_mpi = state.talks_to_agent = false;
      state.position = Position{"MPI_Recv", Source::board, 100};
      state.descriptors.listening = {5000};
    });
  }
  for (const int rank : GENERATE(std::vector{0, 1}, std::vector{1, 0})) {
    run.report(rank, [&](RankState& state) {
      state.descriptors.stuck = {{fmt::format("192.0.2.{}", rank + 2), 5000, false, 3}};
    });
    run.run_for(0.5);
  }
  run.run_for(4);
  CHECK(run.verdict() == "error nodes-unreachable n1,n2");
  CHECK(run.findings.size() == 1);
}

TEST_CASE("a path on which only probes fail stops a job only at a deadline that was given") {
  const bool given = GENERATE(false, true);
  SimulatedJob run(2, {.link_timeout_given = given});
  run.network = cut_between(0, 1);
  for (const int rank : {0, 1}) {
    run.report(rank, [&](RankState& state) {
      state.is_mpi = state.talks_to_agent = false;
      state.position = Position{"MPI_Recv", Source::board, 100};
      state.descriptors.device_nodes = {run.job.nodes[rank].ports().at(0).device_node};
    });
  }
  run.run_for(300);
  REQUIRE(run.verdict() == "warning nodes-unreachable n0,n1");
  CHECK(run.findings[0].grounds == Grounds::suspected);
  run.run_for(400);
  CHECK(run.stopped == given);
}

TEST_CASE("under another launcher, a rank that has left matters only to one that waits for it") {
  SimulatedJob run(3);
  run.job.mode = Mode::watch;
  const int awaited = GENERATE(1, 2);
  run.report(2, [](RankState& state) { state.departed = true; });
  run.report(1, [](RankState& state) { state.position = Position{}, state.waiting = false; });
  run.report(0, [&](RankState& state) {
    state.position = Position{"MPI_Recv", Source::board, 10};
    state.wait = {.threads = {{.name = "MPI_Recv", .operations = {{.peer = awaited, .tag = 0}}}}};
  });
  run.run_for(10);
  CHECK(run.verdict() == (awaited == 2 ? "error rank-left-early n2" : "nothing"));
  CHECK_FALSE(run.stopped);
}

TEST_CASE("two releases of one MPI are only a suspicion, however long a call takes") {
  SimulatedJob run(2);
  for (const int rank : {0, 1}) {
    run.report(rank, [&](RankState& state) {
      state.is_mpi = state.talks_to_agent = false;
      state.mpi = MpiLibrary{"/lib/libmpi.so.40", fmt::format("Open MPI 5.0.1{}", rank)};
      state.position = Position{"MPI_Allreduce", Source::board, 1000};
    });
  }
  run.run_for(1000);
  CHECK(run.verdict() == "warning mpi-mismatch n1");
  CHECK_FALSE(run.stopped);
}

TEST_CASE("an old look at a rank is not shown as the present") {
  SimulatedJob run(1);
  run.report(0, [](RankState& state) {
    state.position = Position{"MPI_Barrier", Source::stack, 3};
  });
  CHECK(whereabouts(run.job.ranks[0].state) == "in MPI_Barrier");
  run.run_for(20);
  CHECK(whereabouts(run.job.ranks[0].state) == "in MPI_Barrier, as seen 20 s ago");
  CHECK(run.job.ranks[0].state.held_for() == 0);
}

}  // namespace
}  // namespace minimpi
