// What a rank's queue pairs on one rail share: the protection domain, completion queues and send
// buffers.
#pragma once

#include <map>

#include "common/mapping.hpp"
#include "transport/agreement.hpp"
#include "transport/link.hpp"
#include "transport/verbs/allowance.hpp"
#include "transport/verbs/handles.hpp"

namespace minimpi::verbs {

inline constexpr uint32_t kSendDepth = 64;

using FrameHeader = uint32_t;  // the credits returned

// Equal buffers, registered as one.
class Buffers {
 public:
  Buffers(ibv_pd* domain, uint32_t count, uint32_t size, unsigned remote_access = 0);

  [[nodiscard]] std::byte* at(size_t index) const { return memory_.data() + index * size_; }
  [[nodiscard]] ibv_sge entry(size_t index, size_t length) const {
    return {reinterpret_cast<uint64_t>(at(index)), static_cast<uint32_t>(length), region_->lkey};
  }
  [[nodiscard]] Region region() const {
    return {reinterpret_cast<uint64_t>(at(0)), memory_.size(), region_->rkey};
  }

 private:
  size_t size_;
  Mapping memory_;
  MemoryRegion region_;
};

class Device {
 public:
  Device(ibv_context* context, const PortChoice& choice, int peers, uint32_t send_buffers);

  [[nodiscard]] const PortChoice& choice() const { return choice_; }
  [[nodiscard]] ibv_context* context() const { return domain_->context; }
  [[nodiscard]] ibv_pd* domain() const { return domain_.get(); }
  [[nodiscard]] uint16_t lid() const { return port_.lid; }

  // A queue with room for all that one more link could have flushed.
  ibv_cq* queue_for_new_link();
  [[nodiscard]] int completion_descriptor() const { return channel_->fd; }
  void acknowledge_completion_events();

  [[nodiscard]] const Buffers& send_buffers() const { return send_buffers_; }
  std::optional<uint32_t> borrow_send_buffer();
  void return_send_buffer(uint32_t index) { free_buffers_.push_back(index); }
  [[nodiscard]] bool send_buffers_scarce() const { return free_buffers_.size() < scarce_below_; }

  // A frame that is only this header. These never change, so any number of sends can share one.
  [[nodiscard]] ibv_sge empty_frame(FrameHeader header) const {
    return empty_frames_.entry(header, sizeof header);
  }

  // A byte that means nothing. Peers write it, or on iWARP read it, to see that a path works.
  [[nodiscard]] const Buffers& scratch() const { return scratch_; }

  // What has lately happened to the port. It harms no link by itself, but may explain one that
  // fails.
  [[nodiscard]] int event_descriptor() const { return context()->async_fd; }
  void read_event();
  [[nodiscard]] std::vector<Failure> recent_events() const;

 private:
  PortChoice choice_;
  int links_per_queue_;
  int links_ = 0;
  ibv_port_attr port_{};
  ProtectionDomain domain_;
  CompletionChannel channel_;
  std::vector<CompletionQueue> queues_;
  Buffers send_buffers_;
  std::vector<uint32_t> free_buffers_;
  size_t scarce_below_;
  Buffers empty_frames_;
  Buffers scratch_;
  std::map<ibv_event_type, Seconds> last_events_;
};

}  // namespace minimpi::verbs
