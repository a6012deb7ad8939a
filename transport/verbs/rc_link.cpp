#include "transport/verbs/rc_link.hpp"

#include <fmt/format.h>

#include <bit>

namespace minimpi::verbs {
namespace {

// A wr_id is the link's number, this bit, and a receive buffer's index or a send's sequence number.
// After an error the opcode is not valid, so the id must tell.
constexpr uint64_t kIsReceive = 1U << 31;
constexpr uint32_t kSequenceMask = kIsReceive - 1;

constexpr uint32_t kSignalEvery = 16;
static_assert(kSendDepth % kSignalEvery == 0 && kSendDepth >= 2 * kSignalEvery);

// The answer to a read is sent with no flow control, so on a lossy fabric a long one overruns a
// queue, and then waits out a timeout.
constexpr size_t kLongestRead = 64 << 10;

// Verbs has no way to ask for a device's inline limit. X722's is 48.
constexpr std::array kInlineSizesToAskFor{64U, 48U, 32U, 16U, 0U};
constexpr uint32_t kLongestInline = 256;

// Empty frames need no credit, so buffers are set aside for them: one for the hello, and two
// for returning credits, which is done only once half of them are owed.
constexpr uint32_t kReserved = 3;

// Seven would mean for ever: for retries on Soft-RoCE, and for receiver-not-ready everywhere.
constexpr uint8_t kRetries = 6;
constexpr uint8_t kNotReadyDelay = 12;  // a code: 0.64 ms

constexpr unsigned kSilentWatchesInAStall = 11;
constexpr unsigned kLastWatchWithANudge = 4;

}  // namespace

RcLink::RcLink(const Means& means, uint32_t number, int peer, TransportOwner& owner)
    : device_(means.device),
      registrations_(means.registrations),
      tag_(uint64_t{number} << 32),
      peer_(peer),
      owner_(owner),
      reader_(owner.reader(peer)),
      receives_(means.receives),
      completions_(means.completions),
      receive_buffers_(device_.domain(), receives_.count, receives_.size) {}

void RcLink::create_queue_pair() {
  ibv_qp_init_attr attributes{.send_cq = completions_,
                              .recv_cq = completions_,
                              .cap = {.max_send_wr = kSendDepth,
                                      .max_recv_wr = receives_.count,
                                      .max_send_sge = 1,
                                      .max_recv_sge = 1},
                              .qp_type = IBV_QPT_RC};
  for (const uint32_t size : kInlineSizesToAskFor) {
    attributes.cap.max_inline_data = size;
    queue_pair_.reset(ibv_create_qp(device_.domain(), &attributes));
    if (queue_pair_ || errno != EINVAL) break;
  }
  checked(queue_pair_.get(), "ibv_create_qp", device_.choice().device);
  inline_limit_ = std::min(attributes.cap.max_inline_data, kLongestInline);
}

void RcLink::modify(ibv_qp_attr attributes, int mask) {
  const PortChoice& choice = device_.choice();
  attributes.path_mtu = mtu_of(choice.mtu);
  ibv_ah_attr& path = attributes.ah_attr;
  path.grh.traffic_class = choice.traffic_class.value_or(path.grh.traffic_class);
  path.sl = choice.service_level.value_or(path.sl);
  attributes.timeout = choice.ack_timeout;
  attributes.retry_cnt = kRetries;
  attributes.rnr_retry = kRetries;
  attributes.min_rnr_timer = kNotReadyDelay;
  attributes.max_rd_atomic = choice.read_depth;
  attributes.max_dest_rd_atomic = choice.read_depth;
  // Even an empty write needs this right. What a peer may really write is up to each region.
  attributes.qp_access_flags |= IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE;
  constexpr std::array kStates{"RESET", "INIT", "RTR", "RTS"};
  succeed(ibv_modify_qp(queue_pair_.get(), &attributes, mask), "ibv_modify_qp",
          fmt::format("{} to {}", choice.device, kStates.at(attributes.qp_state)));
}

void RcLink::post_receives() {
  for (uint32_t index = 0; index < receives_.count; ++index) post_receive(index);
}

void RcLink::post_receive(uint32_t index) {
  ibv_sge entry = receive_buffers_.entry(index, receives_.size);
  ibv_recv_wr request{.wr_id = tag_ | kIsReceive | index, .sg_list = &entry, .num_sge = 1};
  ibv_recv_wr* refused = nullptr;
  if (const int error = ibv_post_recv(queue_pair_.get(), &request, &refused)) {
    end(LinkState::broken, {"ibv_post_recv", std::abs(error)});
  }
}

void RcLink::learn_peer(ReceiveShape shape, Region scratch) {
  peer_scratch_ = scratch;
  credits_ = shape.count - kReserved;
  frame_limit_ = std::min<uint32_t>(shape.size, kLongestFrame) - sizeof(FrameHeader);
}

void RcLink::say_hello() { said_hello_ = send_empty_frame(); }

void RcLink::post_empty_write() {
  if (!queue_has_room()) return;
  post({.opcode = IBV_WR_RDMA_WRITE, .send_flags = IBV_SEND_SIGNALED});
}

// Watches are counted, not timed, since a rank that has been out of MPI has polled for nothing.
bool RcLink::watch_completions() {
  // On iWARP a send completes once TCP has taken it, which says nothing of the peer.
  const bool iwarp = device_.choice().fabric == Fabric::iwarp;
  const bool outstanding =
      !posted_reads_.empty() || posted_ != (iwarp ? last_scratch_read_ : retired_);
  if (!outstanding || has_ended() || (iwarp && state_ != LinkState::up)) return false;

  const unsigned silent = silent_watches_++;
  // A request may restart the queue pair's timer. A peer reports each gap only once, so when a
  // packet is lost twice only that timer sends it again, and it must be left to run out.
  const bool may_nudge = iwarp || silent <= kLastWatchWithANudge;
  if (may_nudge && std::has_single_bit(silent)) ask_for_acknowledgement();
  if (silent == kSilentWatchesInAStall && state_ == LinkState::up) {
    stalled_ = true;
    report(LinkState::stalled,
           {"completion", 0,
            fmt::format("none on {} for {:.0f} s: the peer does not acknowledge",
                        device_.choice().device, silent * kWatchPeriod)});
  }
  return true;
}

// Most sends are unsignalled, so silence means nothing until a signalled request has followed them.
// It also makes the peer report a lost packet, which would otherwise cost a whole ack_timeout.
void RcLink::ask_for_acknowledgement() {
  const bool reads = device_.choice().fabric == Fabric::iwarp;
  if (!queue_has_room() || (reads && !posted_reads_.empty())) return;
  // Either would be simpler with no bytes, and break the connection. If soft-iWARP has to queue an
  // empty read, it answers from the memory of whatever it sent before. After an empty write,
  // Soft-RoCE refuses to repeat its answer to an earlier read.
  ibv_sge entry = device_.scratch().entry(0, 1);
  post({.sg_list = &entry,
        .num_sge = 1,
        .opcode = reads ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE,
        .send_flags = IBV_SEND_SIGNALED,
        .wr = {.rdma = {peer_scratch_.address, peer_scratch_.rkey}}});
  if (!reads) return;
  posted_reads_.emplace_back();
  last_scratch_read_ = posted_;
}

void RcLink::acknowledged() {
  silent_watches_ = 0;
  if (std::exchange(stalled_, false)) owner_.report({peer_, LinkState::up});
}

void RcLink::report(LinkState state, Failure failure) {
  std::vector<Failure> attempts = device_.recent_events();
  attempts.push_back(std::move(failure));
  owner_.report({peer_, state, attempts});
}

void RcLink::report_unreachable(Failure failure) {
  report(LinkState::unreachable, std::move(failure));
}

void RcLink::open() {
  if (state_ != LinkState::connecting) return;
  state_ = LinkState::up;
  owner_.report({peer_, state_});
}

void RcLink::end(LinkState state, Failure failure) {
  if (has_ended()) return;  // the rest of the queue is flushed after the real error
  state_ = state;
  report(state, std::move(failure));
}

size_t RcLink::write(Bytes head, Bytes body) {
  const Gather bytes{head, body};
  size_t done = 0;
  while (done < bytes.size() && credits_ > 0 && state_ == LinkState::up) {
    const size_t count = std::min(bytes.size() - done, frame_limit_);
    if (!send_frame(bytes, done, count)) break;
    --credits_;
    done += count;
  }
  return done;
}

bool RcLink::send_frame(const Gather& bytes, size_t offset, size_t count) {
  if (!queue_has_room()) return false;
  const size_t length = sizeof(FrameHeader) + count;
  std::array<std::byte, kLongestInline> small;
  ibv_sge entry{reinterpret_cast<uint64_t>(small.data()), static_cast<uint32_t>(length), 0};
  ibv_send_wr request{.sg_list = &entry, .num_sge = 1, .opcode = IBV_WR_SEND};
  Holding holding;
  if (length <= inline_limit_) {
    request.send_flags = IBV_SEND_INLINE;
  } else {
    holding = device_.borrow_send_buffer();
    if (!holding) return false;
    entry = device_.send_buffers().entry(*holding, length);
    // An unsignalled send keeps its buffer until its link is used again, which may be never.
    // Soft-iWARP lends an unsignalled send's pages to TCP, which may read them after a later send
    // has completed. It copies those of a signalled one.
    if (device_.send_buffers_scarce() || device_.choice().fabric == Fabric::iwarp) {
      request.send_flags = IBV_SEND_SIGNALED;
    }
  }
  auto* frame = reinterpret_cast<std::byte*>(entry.addr);
  const FrameHeader header = std::exchange(credits_owed_, 0);
  std::memcpy(frame, &header, sizeof header);
  bytes.copy(offset, count, frame + sizeof header);
  post(request, holding);
  return true;
}

// It must not wait for a send buffer. Other links may hold them all, and nothing would bring this
// one back to return its credits.
bool RcLink::send_empty_frame() {
  if (!queue_has_room()) return false;
  ibv_sge entry = device_.empty_frame(std::exchange(credits_owed_, 0));
  ibv_send_wr request{.sg_list = &entry, .num_sge = 1, .opcode = IBV_WR_SEND};
  if (entry.length <= inline_limit_) request.send_flags = IBV_SEND_INLINE;
  post(request);
  return true;
}

void RcLink::post(ibv_send_wr request, Holding holding) {
  holdings_[posted_ % kSendDepth] = holding;
  request.wr_id = tag_ | (++posted_ & kSequenceMask);
  if (posted_ % kSignalEvery == 0) request.send_flags |= IBV_SEND_SIGNALED;
  ibv_send_wr* refused = nullptr;
  if (const int error = ibv_post_send(queue_pair_.get(), &request, &refused)) {
    end(LinkState::broken, {"ibv_post_send", std::abs(error)});
  }
}

Region RcLink::register_region(Bytes bytes, const Region& previous) {
  auto piece = registrations_.pin(device_.domain(), IBV_ACCESS_REMOTE_READ, bytes, bytes.size(),
                                  previous.size > 0 ? offered_.at(previous.id).get() : nullptr);
  if (piece == nullptr) return {};
  const Region region{reinterpret_cast<uint64_t>(bytes.data()), piece->bytes.size(),
                      piece->registration->rkey, ++last_region_id_};
  offered_[region.id] = std::move(piece);
  return region;
}

bool RcLink::fetch(const Region& region, MutableBytes into, uint32_t ticket) {
  // On iWARP the answer to a read arrives as a remote write.
  const bool iwarp = device_.choice().fabric == Fabric::iwarp;
  const unsigned access = IBV_ACCESS_LOCAL_WRITE | (iwarp ? IBV_ACCESS_REMOTE_WRITE : 0);
  const auto previous = fetching_.extract(ticket);
  auto piece = registrations_.pin(device_.domain(), access, into, region.size,
                                  previous ? previous.mapped().get() : nullptr);
  if (piece == nullptr) return false;
  if (!piece->rest.empty()) fetching_[ticket] = piece;
  waiting_reads_.push_back({ticket, region, std::move(piece)});
  catch_up();
  return true;
}

// Posts what had to wait for room in the send queue.
void RcLink::catch_up() {
  if (state_ != LinkState::up) return;
  while (!waiting_reads_.empty() && queue_has_room()) {
    Read& read = waiting_reads_.front();
    const size_t offset = read.asked_for;
    const Piece& into = *read.destination;
    read.asked_for = std::min(offset + kLongestRead, into.bytes.size());
    ibv_sge entry{reinterpret_cast<uint64_t>(into.bytes.data()) + offset,
                  static_cast<uint32_t>(read.asked_for - offset), into.registration->lkey};
    post({.sg_list = &entry,
          .num_sge = 1,
          .opcode = IBV_WR_RDMA_READ,
          .send_flags = IBV_SEND_SIGNALED,
          .wr = {.rdma = {read.source.address + offset, read.source.rkey}}});
    posted_reads_.push_back(read);
    if (read.asked_for == into.bytes.size()) waiting_reads_.pop_front();
  }
  if (2 * credits_owed_ >= receives_.count - kReserved) send_empty_frame();
}

void RcLink::complete(const ibv_wc& completion) {
  // What an abandoned queue pair left behind is not this connection's.
  if (has_ended() || completion.qp_num != queue_pair_number()) return;
  const uint32_t item = completion.wr_id & kSequenceMask;
  if (completion.status != IBV_WC_SUCCESS) {
    return end(LinkState::broken,
               {"completion", 0,
                fmt::format("{} on {} (status {}, vendor error {:#x})",
                            ibv_wc_status_str(completion.status), device_.choice().device,
                            static_cast<int>(completion.status), completion.vendor_err)});
  }
  if ((completion.wr_id & kIsReceive) != 0) {
    deliver(item, completion.byte_len);
  } else {
    retire_through(item);
    const bool is_read = completion.opcode == IBV_WC_RDMA_READ;
    if (is_read || device_.choice().fabric != Fabric::iwarp) acknowledged();
    if (is_read) finish_read();
  }
  catch_up();
}

// On soft-iWARP a send can complete before an earlier read. So a completion may be one that is
// retired already, and only a read's own says that its data is in place.
void RcLink::retire_through(uint32_t sequence) {
  if (((sequence - retired_) & kSequenceMask) > kSendDepth) return;
  while ((retired_ & kSequenceMask) != sequence) {
    if (const Holding held = holdings_[retired_++ % kSendDepth]) device_.return_send_buffer(*held);
  }
}

void RcLink::finish_read() {
  const Read read = posted_reads_.front();
  posted_reads_.pop_front();
  if (read.destination == nullptr) return;
  const size_t count = read.destination->bytes.size();
  if (read.asked_for < count) return;
  read.destination->registration.reset();
  reader_.fetched(read.ticket, count);
}

void RcLink::deliver(uint32_t index, size_t length) {
  const Bytes frame(receive_buffers_.at(index), length);
  const Bytes payload = frame.subspan(sizeof(FrameHeader));
  FrameHeader returned = 0;
  std::memcpy(&returned, frame.data(), sizeof returned);
  open();
  if (!payload.empty()) reader_.receive(payload);
  post_receive(index);
  credits_ += returned;
  if (!payload.empty()) {
    ++credits_owed_;
  } else if (returned == 0 && !said_hello_) {
    say_hello();
  }
}

}  // namespace minimpi::verbs
