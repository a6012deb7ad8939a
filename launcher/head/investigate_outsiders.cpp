// Experiments for a job of another MPI, which chose its own paths and does not say which.
#include "launcher/diagnosis/partial_agreement.hpp"
#include "launcher/diagnosis/paths.hpp"
#include "launcher/head/investigation.hpp"

namespace minimpi {
namespace {

constexpr size_t kMostPathsTried = 64;
constexpr size_t kMostOtherAddresses = 3;
constexpr int kWitnessesPerEnd = 2;

const InterfaceAddress* address_beside(const NodeRecord& node, const std::string& address) {
  const auto& own = node.inventory->interfaces;
  const auto found = std::ranges::find_if(
      own, [&](const InterfaceAddress& each) { return each.on_same_network(address); });
  return found == own.end() ? nullptr : &*found;
}

}  // namespace

void Investigation::follow_outsiders() {
  if (!wants_experiments(snapshot_)) return;
  for (int node = 0; node < std::ssize(snapshot_.nodes); ++node) {
    if (snapshot_.nodes[node].answering()) survey(node);
  }
  if (unfinished_surveys() > 0) return;

  const std::set<AwaitedPath> awaited = awaited_paths(snapshot_);
  const std::vector<Route> routes = agree_where_possible(snapshot_).routes;
  if (awaited.empty()) {
    // With nothing to go on, the paths are tried as doctor would. That can only inform.
    if (snapshot_.probes.empty()) try_paths(routes);
    return;
  }
  // Any results so far are of paths that the job may not use, and would hide those that it does.
  if (followed_.empty()) forget_probes();
  std::set<NodePair> over_rdma;
  for (const AwaitedPath& path : awaited) {
    if (followed_.size() == kMostPathsTried || !followed_.insert(path).second) continue;
    if (path.address.empty()) {
      over_rdma.insert(path.pair());
    } else {
      examine_call(path);
    }
  }
  examine(routes, over_rdma);
}

// Unlike minimpi, the rank will use this one address, in this one direction.
void Investigation::examine_call(const AwaitedPath& path) {
  const auto& [caller, answerer, address] = path;
  try_tcp(caller, answerer, address, ProbePurpose::as_job);
  size_t tried = 0;
  for (const InterfaceAddress& other : snapshot_.nodes[answerer].inventory->interfaces) {
    if (other.address != address && tried++ < kMostOtherAddresses) {
      try_tcp(caller, answerer, other.address, ProbePurpose::alternative);
    }
  }

  int witnesses = 0;
  for (int node = 0; node < std::ssize(snapshot_.nodes) && witnesses < kWitnessesPerEnd; ++node) {
    const NodeRecord& record = snapshot_.nodes[node];
    if (node == caller || node == answerer || !record.answering() || !record.inventory) continue;
    const InterfaceAddress* own = address_beside(record, address);
    if (own == nullptr) continue;
    ++witnesses;
    if (examined_.insert(std::minmax(node, answerer)).second) {
      try_tcp(node, answerer, address, ProbePurpose::as_job);
    }
    if (examined_.insert(std::minmax(node, caller)).second) {
      try_tcp(caller, node, own->address, ProbePurpose::as_job);
    }
  }
}

}  // namespace minimpi
