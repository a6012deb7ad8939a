#include "runtime/messaging/matcher.hpp"

namespace minimpi {
namespace {

uint64_t transfer_key(int sender, uint32_t id) { return static_cast<uint64_t>(sender) << 32 | id; }

}  // namespace

Matcher::~Matcher() {
  for (Unexpected* next = arrivals_.front(); next != nullptr;) {
    const std::unique_ptr<Unexpected> never_received(next);
    next = never_received->among_all.next;
  }
}

Request* Matcher::earliest_receive(Request* exact, Pattern message) const {
  Request* earliest = exact;
  for (int shape = 1; shape < Pattern::kShapes; ++shape) {
    Request* wild = receives_.find(message.in_shape(shape));
    if (wild != nullptr && (earliest == nullptr || wild->posted_at < earliest->posted_at)) {
      earliest = wild;
    }
  }
  return earliest;
}

void Matcher::file(Unexpected& message, int shape) {
  messages_.add(message.by_shape[shape], message,
                message.match_bits.from(message.sender).in_shape(shape));
}

void Matcher::file_all_by(int shape) {
  filed_by_[shape] = true;
  for (Unexpected* each = arrivals_.front(); each != nullptr; each = each->among_all.next) {
    file(*each, shape);
  }
}

Unexpected& Matcher::keep(std::unique_ptr<Unexpected> message) {
  for (int shape = 0; shape < Pattern::kShapes; ++shape) {
    if (filed_by_[shape]) file(*message, shape);
  }
  if (message->rts) by_transfer_[transfer_key(message->sender, message->rts->id)] = message.get();
  arrivals_.push_back(*message);
  return *message.release();
}

Unexpected* Matcher::find_rts(int sender, uint32_t id) const {
  const auto found = by_transfer_.find(transfer_key(sender, id));
  return found != by_transfer_.end() ? found->second : nullptr;
}

std::unique_ptr<Unexpected> Matcher::take_message(Unexpected& message) {
  for (int shape = 0; shape < Pattern::kShapes; ++shape) {
    if (filed_by_[shape]) messages_.remove(message.by_shape[shape]);
  }
  if (message.rts) by_transfer_.erase(transfer_key(message.sender, message.rts->id));
  arrivals_.remove(message);
  return std::unique_ptr<Unexpected>(&message);
}

}  // namespace minimpi
