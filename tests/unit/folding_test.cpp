// A large job's ranks are told in outline, and those that are alike share a record.
#include <fmt/format.h>

#include <catch2/catch.hpp>

#include "common/board_layout.h"
#include "common/host_range.hpp"
#include "diagnosis/model/state_tracker.hpp"
#include "diagnosis/policy/decide.hpp"
#include "diagnosis/policy/detail_plan.hpp"
#include "diagnosis/report/html.hpp"
#include "diagnosis/report/json.hpp"
#include "diagnosis/rules/describe.hpp"
#include "tests/unit/status_of.hpp"

namespace minimpi {
namespace {

// On the recorder. Every rank computes, until a test says otherwise.
struct FoldedJob {
  FoldedJob(int nodes, int ranks_on_each, int fold_above = 0) : agents(nodes) {
    job.settings.fold_above = fold_above;
    std::vector<int> node_of_rank;
    for (int node = 0; node < nodes; ++node) {
      const std::string name = fmt::format("n{}", node);
      job.nodes.push_back({.name = name,
                           .login = {.stage = LoginStage::joined},
                           .facts = {.hostname = name, .network_id = name}});
      node_of_rank.insert(node_of_rank.end(), ranks_on_each, node);
    }
    tracker.add_ranks(node_of_rank);
    for (int rank = 0; rank < job.ranks.count(); ++rank) {
      if (job.is_folded()) agents[node_of_rank[rank]].use_outlines();
      ranks.push_back({.rank = rank,
                       .phase = Phase::ready,
                       .position = Position{},
                       .has_reached_every_node = true,
                       .process = {100 + rank, "app", "R"}});
    }
  }

  void wait_in(int rank, const PendingOperation& operation, uint64_t site) {
    RankState& state = ranks[rank];
    state.waiting = true;
    state.position = {operation.name};
    CommunicatorRecord world{0, {{0, 1, job.ranks.count()}}, operation.number};
    if (operation.number > 0) world.latest = {{operation.name}};
    state.wait = {.threads = {{operation.name, {"/app", site}, {operation}}},
                  .communicators = {world}};
  }
  void receive(int rank, int peer, uint64_t site = 1) {
    wait_in(rank, {"MPI_Recv", OperationKind::receive, 0, peer, 0, 8}, site);
  }
  void enter(int rank, const std::string& name) {
    wait_in(rank, {name, OperationKind::collective, 0, -1, -1, 8, {}, 1}, name.size());
  }
  void enter_all(const std::string& name) {
    for (int rank = 0; rank < job.ranks.count(); ++rank) enter(rank, name);
  }

  // Returns the bytes that were sent.
  size_t sweep() {
    size_t bytes = 0;
    const auto each = std::ssize(ranks) / std::ssize(agents);
    for (int node = 0; node < std::ssize(agents); ++node) {
      const auto first = ranks.begin() + node * each;
      FromAgent status = status_of(agents[node], {first, first + each}, job.elapsed);
      bytes += encode(status).size();
      tracker.on_message(node, status);
    }
    tracker.advance_to(job.elapsed + 0.5);
    for (RankState& rank : ranks) rank.position->held_for += rank.waiting ? 0.5 : 0;
    return bytes;
  }
  std::vector<Finding> run_for(Seconds time) {
    for (const Seconds end = job.elapsed + time; job.elapsed < end; sweep()) {
      for (const int rank : wanted_in_full(job)) {
        tracker.on_wanted_in_full(rank);
        agents[job.ranks[rank].node].tell_in_full(rank);
      }
    }
    return diagnose(job);
  }

  Snapshot job;
  StateTracker tracker{job};
  std::vector<StatusWriter> agents;
  std::vector<RankState> ranks;
};

TEST_CASE("a folded job gets the finding that it would with a record of each rank", "[folding]") {
  using Harm = void (*)(FoldedJob&);
  const auto [code, harm] = GENERATE(table<std::string, Harm>({
      {"deadlock", [](FoldedJob& run) { run.receive(3, 12), run.receive(12, 3); }},
      {"collective-mismatch", [](FoldedJob& run) { run.enter(8, "MPI_Barrier"); }},
      // The larger side has fewer records.
      {"collective-mismatch",
       [](FoldedJob& run) {
         for (const int rank : {1, 9, 17}) run.enter(rank, rank == 1 ? "MPI_Scan" : "MPI_Barrier");
       }},
      {"collective-mismatch", [](FoldedJob& run) { run.receive(5, 8); }},
      {"rank-outside-mpi",
       [](FoldedJob& run) {
         for (const int rank : {9, 10, 11}) {
           run.ranks[rank].waiting = false;
           run.ranks[rank].position = Position{};
           run.ranks[rank].wait.reset();
         }
       }},
  }));
  std::vector<Finding> findings;
  for (const int fold_above : {0, 100}) {
    FoldedJob run(3, 8, fold_above);
    run.enter_all("MPI_Allreduce");
    harm(run);
    findings.push_back(run.run_for(40).at(0));
    CHECK((run.job.ranks.records() < 12) == (fold_above == 0));
  }
  CHECK(findings[0].code == code);
  CHECK(findings[0].summary == findings[1].summary);
  CHECK(findings[0].ranks == findings[1].ranks);
  CHECK(findings[0].stuck == findings[1].stuck);
}

TEST_CASE("nothing is proved of a receive until its sender's ledger has come", "[folding]") {
  FoldedJob run(1, 8);
  run.enter_all("MPI_Allreduce");
  run.receive(5, 2);
  run.ranks[2].wait->ledger = {{.peer = 5, .sent = 1, .sent_keys = board_key(0, 0)}};
  run.ranks[2].wait->ledger[0].lane = static_cast<int>(board_key(0, 0) % kBoardLanes);
  run.agents[0].tell_in_full(5);
  for (int sweeps = 0; sweeps < 20; ++sweeps) run.sweep();
  CHECK_FALSE(has_error(diagnose(run.job)));
  CHECK(wanted_in_full(run.job) == std::vector{2});
  CHECK_FALSE(has_error(run.run_for(5)));
}

TEST_CASE("a wait for one rank accuses none that is only like it", "[folding]") {
  FoldedJob run(1, 8);
  run.receive(7, 0);
  run.agents[0].tell_in_full(7);
  for (int sweeps = 0; sweeps < 70; ++sweeps) {
    ++run.ranks[6].activity.computed;
    run.sweep();
  }
  CHECK(diagnose(run.job).empty());
  CHECK(run.run_for(2).at(0).ranks == std::vector{0});
}

TEST_CASE("ranks that get on or stand still cost a few bytes, and come together again",
          "[folding]") {
  FoldedJob run(1, 128, GENERATE(0, 128));
  const auto make_calls = [&] {
    for (RankState& rank : run.ranks) {
      rank.waiting = ++rank.progress % 2 == 0;
      rank.call = {"MPI_Send", rank.rank, static_cast<int>(rank.progress)};
      rank.position = Position{};
    }
    return run.sweep();
  };
  while (run.job.elapsed <= kSteadyAfter) make_calls();
  CHECK(make_calls() < 64);
  CHECK(present_state(run.job.ranks[9]).at(0).text == "making MPI calls: getting on");
  run.agents[0].start_afresh();
  make_calls();
  CHECK_THAT(whereabouts(run.job.ranks[9].state), Catch::Contains("MPI_Send"));

  for (RankState& rank : run.ranks) {
    run.receive(rank.rank, (rank.rank + 1) % 128);
    rank.wait->ledger.resize(100);
  }
  CHECK(run.run_for(8).at(0).code == "deadlock");
  CHECK(run.job.ranks.records() == 128);
  CHECK(run.sweep() < 64);

  while (run.job.elapsed < 30) make_calls();
  CHECK(run.job.ranks.records() == (run.job.is_folded() ? 1 : 128));
}

TEST_CASE("ranks that exit one by one share a record, unless their output stays open",
          "[folding]") {
  FoldedJob run(1, 100);
  run.tracker.open_streams(1);
  for (RankState& rank : run.ranks) {
    rank.phase = Phase::finished;
    rank.exit = Exit{};
    if (rank.rank != 42) run.tracker.on_stream_closed(rank.rank);
    run.sweep();
    CHECK(run.job.ranks.records() < 12);
  }
  CHECK(run.run_for(6).at(0).ranks == std::vector{42});
  CHECK_FALSE(run.job.ended());
  run.tracker.on_stream_closed(42);
  CHECK(run.job.ended());
}

TEST_CASE("what an outline leaves out of a death is not made up", "[folding]") {
  FoldedJob run(1, 20);
  const bool crashes = GENERATE(false, true);
  for (RankState& rank : run.ranks) {
    rank.exit = Exit{0, SIGSEGV};
    const Failure error{fmt::format("MPI_Send on rank {}", rank.rank), 0, "bad tag"};
    if (crashes) rank.crash = {SIGSEGV, 8U * rank.rank + 8};
    if (!crashes) rank.abort = {AbortCause::mpi_error, 1, error};
  }
  const Finding finding = run.run_for(1).at(0);
  CHECK(run.job.ranks.records() == 5);
  CHECK(finding.ranks.size() == 20);
  for (const std::string& line : finding.evidence) {
    CHECK_FALSE((line.ends_with("0x0") || line.ends_with(": ")));
  }
}

TEST_CASE("a node's profile names the node, and a rank's own names the rank", "[folding]") {
  FoldedJob run(5, 8);
  run.sweep();
  const auto profile = [](int rank, uint32_t in_mpi) {
    return Profile{rank, 100, 1000, in_mpi, 0, {{"MPI_Barrier", {}, in_mpi, {{0, 1, 40}}}}};
  };
  for (int node = 0; node < 5; ++node) {
    Profiles profiles{.of_node = profile(8 * node + 1, node == 3 ? 100 : 900)};
    if (node == 1) profiles.ranks = {profile(12, 50)};
    FromAgent message = profiles;
    run.tracker.on_message(node, message);
  }
  const std::vector<Finding> findings = diagnose(run.job);
  CHECK(findings.at(0).summary == "the other ranks mostly wait for ranks on n3");
  CHECK(findings.at(1).summary == "the other ranks mostly wait for rank 12 on n1");
}

TEST_CASE("ranks that have finished share a record, whatever they called last", "[folding]") {
  FoldedJob run(1, 8);
  for (RankState& rank : run.ranks) rank.call = {rank.rank % 2 == 0 ? "MPI_Send" : "MPI_Recv"};
  run.sweep();
  CHECK(run.job.ranks.records() == 2);
  for (RankState& rank : run.ranks) rank.phase = Phase::finished;
  run.sweep();
  CHECK(run.job.ranks.records() == 1);
}

TEST_CASE("a long list is saved by its changes, and comes back whole", "[folding]") {
  FoldedJob run(1100, 4);
  run.enter_all("MPI_Allreduce");
  run.enter(2001, "MPI_Barrier");
  run.job.nodes[7].facts.interfaces = run.job.nodes[8].facts.interfaces = {{"eth0", "10.0.0.8"}};
  run.job.nodes[8].facts.interfaces[0].address = "10.0.0.9";
  run.job.nodes[8].inventory.emplace();
  run.run_for(4);
  for (RankRecord& rank : run.job.ranks) rank.progressed_at = 0;  // which is not a round number
  for (int node = 1; node < 1100; ++node) {
    run.job.probes.push_back({.caller = node - 1, .answerer = node, .id = node});
  }
  const Verdict verdict = judge(run.job);
  REQUIRE(verdict.findings.at(0).ranks == std::vector{2001});
  const std::string json = report_as_json(run.job, verdict);
  CHECK(json.size() < 400 * run.job.nodes.size());
  CHECK(encode(snapshot_from_report(json)) == encode(run.job));
  CHECK_THAT(report_as_html(run.job, verdict), Catch::Contains("(4399)"));

  const auto with_ranks = [](const std::string& ranks) {
    return R"({"format": 3, "snapshot": {"nodes": [{}], "ranks": )" + ranks + "}}";
  };
  CHECK(snapshot_from_report(with_ranks(R"([{"alike": [{"count": 9}]}])")).ranks.count() == 9);
  const Snapshot saved = snapshot_from_report(with_ranks(
      R"({"changes": [{"complaints": ["a", "b"], "state": {"exit": {"code": 3}}},
                      {"complaints": {"1": "c"}, "state": {"rank": 1}},
                      {"state": {"rank": 2, "exit": null}}]})"));
  CHECK(saved.ranks[1].state.exit.value().code == 3);
  CHECK(saved.ranks[2].complaints == std::vector<std::string>{"a", "c"});
  CHECK_FALSE(saved.ranks[2].state.exit);
  for (const char* ranks : {R"([{"alike": [{"count": 2000000}]}])", R"({"changes": [{}, {}]})",
                            R"([{"alike": [{"stride": 2, "count": 2}]}])"}) {
    CHECK_THROWS_AS(snapshot_from_report(with_ranks(ranks)), UsageError);
  }
}

TEST_CASE("host names, rails and layouts are sent as ranges", "[folding]") {
  const std::vector<std::string> names{"n08",   "n09", "n10", "n7", "a1-ib",
                                       "a2-ib", "x",   "::1", "::2"};
  const std::vector<std::string> ranges = as_host_ranges(names);
  CHECK(ranges == std::vector<std::string>{"n[08-10]", "n7", "a[1-2]-ib", "x", "::[1-2]"});
  std::vector<std::string> expanded;
  for (const std::string& range : ranges) {
    std::ranges::move(expand_host_range(range), std::back_inserter(expanded));
  }
  CHECK(expanded == names);

  CHECK(RailChoice{{0, 0, 1, 0, 0, 1, 0}}.shortened().rail_of_rank == std::vector{0, 0, 1});
  CHECK(RailChoice{{0, 0, 1, 0, 1}}.shortened().rail_of_rank.size() == 5);

  const std::vector<int> node_of_rank{0, 0, 1, 1, 2, 0, 1, 2};
  CHECK(RankLayout::of(node_of_rank).node_of_rank() == node_of_rank);
  CHECK_THROWS_AS((RankLayout{{{0, INT_MAX, INT_MAX}}}.node_of_rank()), ProtocolError);
}

}  // namespace
}  // namespace minimpi
