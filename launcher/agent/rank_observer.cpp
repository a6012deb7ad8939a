#include "launcher/agent/rank_observer.hpp"

namespace minimpi {
namespace {

constexpr Seconds kSampleEvery = 0.2;
constexpr Seconds kSendProfilesEvery = 10;
// attach has only seconds.
constexpr double kHasteOfAttach = 20;

}  // namespace

RankObserver::RankObserver(Channel& head, EventLoop& loop, Workers& workers)
    : context{{workers, [this] { sweep(); }}},
      stacks(head, workers, [this] { sweep(); }),
      head_(head),
      loop_(loop),
      sampler_(loop, stacks) {}

RankProcess& RankObserver::add(int number) {
  if (RankProcess* earlier = find(number)) earlier->let_go();
  RankProcess& rank = ranks_.emplace_back(number, context);
  current_[number] = {&rank};
  sampler_.add(rank.state());
  return rank;
}

void RankObserver::follow(const FollowRanks& order) {
  context.node_of_rank = order.node_of_rank;
  for (const FoundProcess& process : order.processes) {
    RankProcess& rank = add(process.rank.value_or(0));
    rank.follow(process);
    deaths_.add(rank);
  }
}

RankProcess* RankObserver::find(int number) {
  const auto found = current_.find(number);
  return found != current_.end() ? found->second.rank : nullptr;
}

Seconds RankObserver::watch() {
  publish(false);
  context.libraries.watch();
  deaths_.watch(loop_);
  if (current_.empty()) return kForever;
  if (loop_.time() >= next_sample_) take_samples();
  return std::min(sampler_.watch(), next_sample_ - loop_.time());
}

void RankObserver::be_thorough() {
  thorough_ = true;
  sampler_.be_thorough();
}

void RankObserver::take_samples() {
  const double haste = thorough_ ? kHasteOfAttach : 1;
  const Seconds step =
      std::min(loop_.time() - std::exchange(sampled_at_, loop_.time()), kHeartbeat);
  // At fixed times, they could keep in step with the program's own loop.
  next_sample_ =
      sampled_at_ + std::uniform_real_distribution(0.0, 2 * kSampleEvery / haste)(random_);
  for (auto& [number, current] : current_) current.rank->take_sample(step);
  if (sampled_at_ >= profiles_sent_at_ + kSendProfilesEvery / haste) publish_profiles();
}

void RankObserver::add_profile(RankProcess& rank, Profiles& profiles) {
  Profile& profile = rank.profile();
  if (profile.samples < Profile::kFewestSamples) return;
  // Naming a site takes a worker, which only one that costs much is worth.
  for (SiteSamples& each : profile.sites) {
    if (profile.share(each.samples) >= 0.25) stacks.name_site(rank.state(), each.site);
  }
  profiles.ranks.push_back(profile);
}

void RankObserver::publish_profiles() {
  profiles_sent_at_ = loop_.time();
  Profiles profiles;
  for (auto& [number, current] : current_) {
    if (!current.is_profile_final) add_profile(*current.rank, profiles);
  }
  if (!profiles.ranks.empty()) head_.send<FromAgent>(std::move(profiles));
}

void RankObserver::sweep() {
  // Its sockets may be all that shows a rank without a board to be through MPI_Init.
  const auto awaits_board = [](const auto& each) {
    const RankState& state = each.second.rank->state();
    return state.has_recorder && state.phase == Phase::reach_init && !state.ended();
  };
  if (std::ranges::any_of(current_, awaits_board)) sampler_.read_sockets();
  publish(true);
}

void RankObserver::take_stack(const TakeStack& request) {
  if (const RankProcess* rank = find(request.rank)) stacks.send_to_head(rank->state(), request);
}

void RankObserver::publish(bool everyone) {
  Status status;
  Profiles last_profiles;
  SocketTable sockets;
  for (auto& [number, current] : current_) {
    if (!current.rank->take_urgency() && !everyone) continue;
    current.rank->observe();
    RankState& state = current.rank->state();
    if (state.in_container) stacks.name_crash(state);
    stacks.name_sites(state);
    if (state.ended() && !std::exchange(current.is_profile_final, true)) {
      add_profile(*current.rank, last_profiles);
    }
    if (everyone) current.rank->measure_activity(sockets);
    std::string encoded = encode(state);
    if (encoded == current.published) continue;
    current.published = std::move(encoded);
    status.ranks.push_back(state);
  }
  // First, since the head may leave once the ranks have ended.
  if (!last_profiles.ranks.empty()) head_.send<FromAgent>(std::move(last_profiles));
  if (everyone || !status.ranks.empty()) head_.send<FromAgent>(std::move(status));
}

}  // namespace minimpi
