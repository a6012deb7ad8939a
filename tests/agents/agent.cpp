#include "tests/agents/agent.hpp"

#include <numeric>
#include <utility>

#include "common/hash.hpp"
#include "tests/unit/fabrics.hpp"

namespace minimpi::agents {
namespace {

// The head's half of the secret.
constexpr size_t kAdmission = sizeof(Secret) / 2;

// Writers know ranks by their places on the node.
void add_to(StatusWriter& writer, const Program& program, int rank, int stage) {
  RankState state = program.state_of(rank, stage);
  state.rank %= kRanksPerNode;
  writer.add(state, stage * kHeartbeat / 2);
}

std::vector<InterfaceAddress> interfaces_of(int node) {
  return {{"eth0", fmt::format("10.0.{}.{}", node / 250, node % 250 + 1), 16, 9000}};
}

Inventory inventory_of(int node) {
  Inventory inventory{.interfaces = interfaces_of(node)};
  inventory.ports = {infiniband_port(node)};
  inventory.ports[0].gids = {{0, fmt::format("fe80::b859:9f03:0:{:x}", node + 1)}};
  return inventory;
}

NodeFacts facts_of(int node, const std::string& name) {
  const std::string boot = fmt::format("{:016x}-{:016x}", odd_hash(node), odd_hash(~node));
  return {.hostname = name,
          .kernel = "6.12.0",
          .boot_id = boot,
          .network_id = boot + " net:[4026531840]",
          .processors = 128,
          .user = "ann",
          .started_by = "slurmstepd",
          .interfaces = interfaces_of(node),
          .rdma_devices = {"mlx5_0"}};
}

}  // namespace

const std::vector<RankNews>& SharedNews::at(int stage) {
  while (std::ssize(news_) <= stage) {
    for (int rank = 0; rank < kRanksPerNode; ++rank) {
      add_to(writer_, program_, rank, static_cast<int>(news_.size()));
    }
    news_.push_back(writer_.take_news());
    writers_.push_back(writer_);
  }
  return news_[stage];
}

Agent::Agent(int node, std::string name, Fd line, Program& program, SharedNews& shared,
             Traffic& traffic)
    : node_(node),
      name_(std::move(name)),
      line_(std::move(line)),
      program_(program),
      shared_(shared),
      traffic_(traffic) {}

void Agent::send(const FromAgent& message) {
  traffic_.to_head += Channel::frame(message).size();
  line_.send(message);
}

bool Agent::read() {
  const size_t before = line_.unread().size();
  if (!line_.fill()) return false;
  traffic_.from_head += line_.unread().size() - before;
  if (!is_admitted_) {
    if (line_.unread().size() < kAdmission) return true;
    is_admitted_ = true;
    line_.unread().clear();
    write_all(line_.output(), fmt::format("{}{} {} /agent\n", kAgentMarker, kProtocol, kVersion));
    send(facts_of(node_, name_));
  }
  while (const auto message = line_.next<ToAgent>()) {
    if (!std::exchange(has_acknowledged_, true)) send(Acknowledged{});
    std::visit([this](const auto& order) { this->handle(order); }, *message);
  }
  return !has_left_;
}

void Agent::sweep(std::optional<int> stage) {
  if (!is_admitted_) return;
  // Our library's ranks wait for each other in MPI_Finalize.
  const bool ends = program_.fault == Fault::none;
  const int last = program_.last_running_stage() + (program_.is_watched ? 2 : 1);
  if (!stage || (ends && stage_ >= last)) return send(Status{.serial = serial_});
  advance_to(ends ? std::min(*stage, last) : *stage);
  if (ends && stage_ == last && !program_.is_watched) {
    enter(Fence::finalize, encode(int64_t{0}), encode(int64_t{0}));
  }
}

void Agent::advance_to(int stage) {
  while (stage_ < stage) {
    if (!own_writer_ && !program_.is_ordinary(node_) && stage_ >= 0) {
      own_writer_ = shared_.writer_at(stage_);
    }
    ++stage_;
    if (own_writer_) {
      std::vector<int> all(kRanksPerNode);
      std::iota(all.begin(), all.end(), 0);
      observe(all);
    } else if (stage_ >= static_cast<int>(Phase::load)) {
      publish(shared_.at(stage_));
    }
  }
}

void Agent::observe(const std::vector<int>& places) {
  StatusWriter& writer =
      own_writer_ ? *own_writer_ : own_writer_.emplace(shared_.writer_at(stage_));
  for (const int place : places) add_to(writer, program_, first_rank_ + place, stage_);
  publish(writer.take_news());
}

void Agent::publish(std::vector<RankNews> news) {
  for (RankNews& each : news) {
    for (MemberRun& run : each.ranks) run.first += first_rank_;
  }
  send(Status{std::move(news), serial_});
}

void Agent::enter(Fence fence, const std::string& from_leader, const std::string& from_others) {
  NodeFenceEntry entry{fence, std::vector(kRanksPerNode, from_others)};
  entry.contributions[0] = from_leader;
  fence_ = fence;
  send(entry);
}

void Agent::end_streams() {
  for (int rank = first_rank_; rank < first_rank_ + kRanksPerNode; ++rank) {
    for (const Stream stream : {Stream::out, Stream::err}) send(StreamData{stream, rank});
  }
}

void Agent::handle(const Launch& /*launch*/) {
  advance_to(Phase::open_devices);
  enter(Fence::survey, encode(inventory_of(node_)), "");
}

void Agent::handle(const FenceRelease& /*release*/) {
  if (fence_ == Fence::survey) {
    advance_to(Phase::exchange);
    enter(Fence::addresses, encode(uint16_t{0}), encode(uint16_t{0}));
  } else if (fence_ == Fence::addresses) {
    advance_to(Phase::verify);
    enter(Fence::verified, "", "");
  } else {
    if (fence_ == Fence::finalize) end_streams();
    advance_to(stage_ + 1);
  }
}

void Agent::handle(const Search& search) {
  program_.is_watched = true;
  Found found;
  const bool have_ended = program_.fault == Fault::none && stage_ > program_.last_running_stage();
  const bool skips = search.skips_followed && serial_ > 0;
  if (skips && !have_ended) found.skipped = kRanksPerNode;
  for (int place = 0; place < kRanksPerNode && !skips && !have_ended; ++place) {
    found.processes.push_back({.pid = 40'000 + place,
                               .rank = first_rank_ + place,
                               .size = program_.ranks(),
                               .slurm_job = "1",
                               .slurm_step = "1",
                               .has_library = true,
                               .recorded = true,
                               .has_begun = true});
  }
  send(found);
}

void Agent::handle(const FollowRanks& order) {
  if (order.processes.empty()) return;
  serial_ = order.serial;
  stage_ = static_cast<int>(Phase::exec);
  advance_to(Phase::ready);
}

void Agent::handle(const TellInFull& request) {
  StatusWriter& writer =
      own_writer_ ? *own_writer_ : own_writer_.emplace(shared_.writer_at(stage_));
  std::vector<int> places;
  for (const int rank : request.ranks) writer.tell_in_full(places.emplace_back(rank - first_rank_));
  observe(places);
}

void Agent::handle(const TakeStack& request) {
  handle(TellInFull{{request.rank}});
  const CallSite site = program_.state_of(request.rank, stage_).call_site().value_or(CallSite{});
  const Frame caller{site.module, site.offset, "step", "solver.c", int(site.offset >> 6), true};
  send(StackTaken{request.rank, {.frames = {caller}}, request.to_keep});
}

void Agent::handle(const Inspect& /*request*/) { send(Inspected{}); }

void Agent::handle(const SurveyOrder& /*order*/) { send(SurveyResult{inventory_of(node_)}); }

void Agent::handle(const ProbeOrder& order) {
  send(ProbeResult{order.id, {.finished = true, .tried = true, .received = kProbeSizes.back()}});
}

void Agent::handle(const Stop& /*stop*/) {
  send(Farewell{});
  has_left_ = true;
}

}  // namespace minimpi::agents
