#include "transport/network.hpp"
#include "transport/verbs/query.hpp"
#include "transport/verbs/verbs_transport.hpp"

namespace minimpi::verbs {
namespace {

std::unique_ptr<Network> open(const PortChoice& choice, const Identity& identity,
                              TransportOwner& owner) {
  // Before Linux 5.12, a fork could leave the adapter with the child's copy of a page.
  if (ibv_is_fork_initialized() == IBV_FORK_DISABLED) ibv_fork_init();
  return std::make_unique<VerbsTransport>(choice, identity, owner);
}

}  // namespace

extern "C"
    [[gnu::visibility("default")]] const VerbsModule minimpi_verbs{.query = query, .open = open};

}  // namespace minimpi::verbs
