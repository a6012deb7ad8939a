#include "runtime/messaging/matcher.hpp"

namespace minimpi {

Matcher::~Matcher() {
  for (Unexpected* next = arrivals_.front(); next != nullptr;) {
    const std::unique_ptr<Unexpected> never_received(next);
    next = never_received->among_all.next;
  }
}

void Matcher::post(Request& receive, SourceQueues* source) {
  receive.posted_at = posts_++;
  (source != nullptr ? source->posted : from_anyone_).push_back(receive);
}

bool Matcher::withdraw(Request& receive, SourceQueues* source) {
  auto& posted = source != nullptr ? source->posted : from_anyone_;
  if (posted.find([&](const Request& other) { return &other == &receive; }) == nullptr) {
    return false;
  }
  posted.remove(receive);
  return true;
}

Request* Matcher::take_receive(const Label& message, SourceQueues& source) {
  const auto accepts = [&](const Request& receive) { return receive.label.accepts(message); };
  Request* named = source.posted.find(accepts);
  Request* wild = from_anyone_.find(accepts);
  if (wild != nullptr && (named == nullptr || wild->posted_at < named->posted_at)) {
    from_anyone_.remove(*wild);
    return wild;
  }
  if (named != nullptr) source.posted.remove(*named);
  return named;
}

Unexpected& Matcher::keep(std::unique_ptr<Unexpected> message, SourceQueues& source) {
  source.unexpected.push_back(*message);
  arrivals_.push_back(*message);
  return *message.release();
}

Unexpected* Matcher::find_message(const Label& wanted, const SourceQueues* source) const {
  const auto accepted = [&](const Unexpected& message) { return wanted.accepts(message.label); };
  return source != nullptr ? source->unexpected.find(accepted) : arrivals_.find(accepted);
}

std::unique_ptr<Unexpected> Matcher::take_message(Unexpected& message, SourceQueues& source) {
  source.unexpected.remove(message);
  arrivals_.remove(message);
  return std::unique_ptr<Unexpected>(&message);
}

}  // namespace minimpi
