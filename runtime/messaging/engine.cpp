#include "runtime/messaging/engine.hpp"

namespace minimpi {
namespace {

// What each peer may park in our memory. Past it, a sender waits for its receives to be posted.
size_t allowance_per_peer(size_t ranks) {
  return std::clamp<size_t>((size_t{256} << 20) / ranks, 64 << 10, 4 << 20);
}

}  // namespace

Engine::Engine(Bootstrap& bootstrap)
    : standard_mode(bootstrap.membership().settings.synchronous_sends ? SendMode::synchronous
                                                                      : SendMode::standard),
      bootstrap_(bootstrap),
      job_(bootstrap.membership()),
      peers_(job_.size()),
      local_(bootstrap.rings(), job_.neighbours(), job_.rank, job_.settings.single_copy, *this),
      progress_(bootstrap, local_, [this] { return standstill(); }) {}

uint16_t Engine::open_network(const Route& route, const std::filesystem::path& libraries) {
  const int remote_peers = job_.size() - static_cast<int>(job_.neighbours().size());
  network_ = minimpi::open_network(route, job_.settings, {job_.rank, remote_peers, job_.secret},
                                   *this, libraries);
  progress_.use(*network_);
  return network_->listening_port();
}

void Engine::send(Request& request, Bytes data, int to, Label label, SendMode mode) {
  request = {.pending = true,
             .buffer = {const_cast<std::byte*>(data.data()), data.size()},
             .label = label};
  Peer& receiver = peer(to);
  if (mode == SendMode::standard && receiver.is_small(data.size())) {
    // A rank that only sends has had no reason to notice returned credit.
    if (!receiver.has_credit_for(data.size())) progress_.poll();
    if (receiver.has_credit_for(data.size())) return receiver.send_eagerly(request);
  }
  receiver.offer(request);
}

void Engine::receive(Request& request, MutableBytes room, int from, Label wanted) {
  request = {.pending = true, .buffer = room, .label = wanted};
  SourceQueues* source = queues_of(from);
  if (Unexpected* message = matcher_.find_message(wanted, source)) {
    peer(message->sender).deliver(claim(*message), request);
  } else {
    matcher_.post(request, source);
  }
}

void Engine::receive(Request& request, MutableBytes room, std::unique_ptr<Unexpected> claimed) {
  request = {.pending = true, .buffer = room};
  Peer& sender = peer(claimed->sender);
  sender.deliver(std::move(claimed), request);
}

void Engine::cancel_receive(Request& request, int from) {
  if (!matcher_.withdraw(request, queues_of(from))) return;
  request.cancelled = true;
  request.complete();
}

Peer& Engine::add_peer(int rank) {
  Transport& transport = job_.is_neighbour(rank) ? static_cast<Transport&>(local_) : *network_;
  peers_[rank] = std::make_unique<Peer>(rank, transport, matcher_, progress_.backlog(),
                                        allowance_per_peer(peers_.size()));
  return *peers_[rank];
}

Reader& Engine::reader(int rank) {
  if (rank >= job_.size()) fail("link", EPROTO, "a peer claims a rank outside the job");
  return peer(rank);
}

Contact Engine::contact(int rank) {
  return {directory_.addresses_of_node.at(job_.node_of_rank.at(rank)),
          directory_.port_of_rank.at(rank)};
}

void Engine::relay(int rank, std::string note) {
  bootstrap_.send(Relay{job_.rank, rank, std::move(note)});
}

}  // namespace minimpi
