// A byte stream over one reliable-connected queue pair.
//
// The stream is cut into frames, each sent into a buffer that the peer has posted. A sender needs a
// credit for every frame, so a receiver that is not ready is never a fault; on iWARP it would be
// fatal. Credits come back in the first word of frames going the other way.
#pragma once

#include <deque>

#include "transport/gather.hpp"
#include "transport/verbs/device.hpp"
#include "transport/verbs/registrations.hpp"

namespace minimpi::verbs {

class RcLink final : public Link {
 public:
  struct Means {
    Device& device;
    ibv_cq* completions;
    Registrations& registrations;
    ReceiveShape receives;
  };

  // `number` comes back in every completion, for link_number() to find.
  RcLink(const Means& means, uint32_t number, int peer, TransportOwner& owner);
  static uint32_t link_number(const ibv_wc& completion) { return completion.wr_id >> 32; }

  size_t write(Bytes head, Bytes body) override;
  bool is_worth_registering(Bytes buffer) override {
    return registrations_.is_worth_registering(buffer);
  }
  Region register_region(Bytes bytes, const Region& previous) override;
  void deregister_region(const Region& region) override { offered_.erase(region.id); }
  bool fetch(const Region& region, MutableBytes into, uint32_t ticket) override;
  void end_fetching(uint32_t ticket) override { fetching_.erase(ticket); }

  void complete(const ibv_wc& completion);
  // To be called every kWatchPeriod for as long as it returns true. Reports a path that has gone
  // silent. Only the device gives up on one.
  bool watch_completions();
  static constexpr Seconds kWatchPeriod = 0.25;

  // For connectors, in the order of use.

  // Starts afresh, with a queue pair in the RESET state.
  void create_queue_pair();
  [[nodiscard]] uint32_t queue_pair_number() const { return queue_pair_->qp_num; }
  // Applies the job's MTU, marking and timers to whichever of them `mask` names.
  void modify(ibv_qp_attr attributes, int mask);
  void post_receives();
  void learn_peer(ReceiveShape shape, Region scratch);
  // Sends an empty frame. A link opens on receiving any frame, and answers an empty one in kind.
  void say_hello();
  // Signalled traffic that does not use up one of the peer's buffers.
  void post_empty_write();
  // Says why the link is not up yet. The connector goes on trying.
  void report_unreachable(Failure failure);
  void open();
  void end(LinkState state, Failure failure);

  [[nodiscard]] ReceiveShape receive_shape() const { return receives_; }
  [[nodiscard]] int peer() const { return peer_; }
  [[nodiscard]] LinkState state() const { return state_; }

 private:
  struct Read {
    uint32_t ticket;
    Region source;
    std::shared_ptr<Piece> destination;  // null if it is made only to be answered
    size_t asked_for = 0;                // so far
  };
  // The send buffer that a work request holds until it, or a later one, completes.
  using Holding = std::optional<uint32_t>;

  [[nodiscard]] bool has_ended() const {
    return state_ == LinkState::closed || state_ == LinkState::broken;
  }
  // A read that a send has overtaken is retired, but has yet to add its completion.
  [[nodiscard]] bool queue_has_room() const {
    return posted_ - retired_ + posted_reads_.size() < kSendDepth;
  }
  void report(LinkState state, Failure failure);
  bool send_frame(const Gather& bytes, size_t offset, size_t count);
  bool send_empty_frame();
  void post(ibv_send_wr request, Holding holding = {});
  void post_receive(uint32_t index);
  void ask_for_acknowledgement();
  void acknowledged();
  void catch_up();
  void retire_through(uint32_t sequence);
  void finish_read();
  void deliver(uint32_t index, size_t length);

  Device& device_;
  Registrations& registrations_;
  uint64_t tag_;
  int peer_;
  TransportOwner& owner_;
  Reader& reader_;
  LinkState state_ = LinkState::connecting;
  ReceiveShape receives_;
  ibv_cq* completions_;
  Buffers receive_buffers_;
  QueuePair queue_pair_;

  size_t inline_limit_ = 0;
  size_t frame_limit_ = 0;
  uint32_t credits_ = 0;
  uint32_t credits_owed_ = 0;
  bool said_hello_ = false;
  uint32_t posted_ = 0;
  uint32_t retired_ = 0;
  std::array<Holding, kSendDepth> holdings_;
  uint32_t last_region_id_ = 0;
  std::unordered_map<uint32_t, std::shared_ptr<Piece>> offered_;   // by Region::id
  std::unordered_map<uint32_t, std::shared_ptr<Piece>> fetching_;  // by ticket; the latest of each
  std::deque<Read> waiting_reads_;
  std::deque<Read> posted_reads_;
  Region peer_scratch_;
  uint32_t last_scratch_read_ = 0;  // its sequence number
  unsigned silent_watches_ = 0;     // since the last completion of a send or a read
  bool stalled_ = false;
};

}  // namespace minimpi::verbs
