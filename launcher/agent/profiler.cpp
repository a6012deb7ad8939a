#include "launcher/agent/profiler.hpp"

#include "launcher/agent/board_fields.hpp"

namespace minimpi {
namespace {

constexpr size_t kMostCounted = 6;

// Misra and Gries: whatever has over a seventh of the samples is among those that are kept.
template <class Entry, class Same>
void count_among_commonest(std::vector<Entry>& entries, Entry entry, Same is_same) {
  if (const auto known = std::ranges::find_if(entries, is_same); known != entries.end()) {
    ++known->samples;
    std::ranges::stable_sort(entries, std::greater(), &Entry::samples);
  } else if (entries.size() < kMostCounted) {
    entries.push_back(std::move(entry));
  } else {
    for (Entry& each : entries) --each.samples;
    std::erase_if(entries, [](const Entry& each) { return each.samples == 0; });
  }
}

}  // namespace

void add_sample(Profile& profile, BoardReader& board, Seconds step) {
  ++profile.samples;
  profile.length += step;
  profile.polling += board.take_vain_polls();
  const std::optional<board_call> call = board.present_call();
  if (!call) return;
  ++profile.in_mpi;
  SiteSamples here{function_in(call->name), board.caller_of(*call), 1};
  if (call->peer < 0) here.members = board.members_of(call->communicator);
  count_among_commonest(profile.sites, here, [&](const SiteSamples& each) {
    return each.site.offset == here.site.offset && each.call == here.call;
  });
  if (call->peer < 0) return;
  const auto peer = static_cast<int>(call->peer);
  count_among_commonest(profile.peers, {peer, 1},
                        [&](const PeerSamples& each) { return each.peer == peer; });
}

}  // namespace minimpi
