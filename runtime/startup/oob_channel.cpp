#include "runtime/startup/oob_channel.hpp"

namespace minimpi {

OobChannel::OobChannel(const Settings& settings, const Identity& identity, Listener listener)
    : listener_(std::move(listener)),
      network_(open_network({NetworkKind::tcp}, settings, identity, *this, {})) {}

Seconds OobChannel::serve() {
  network_->disarm();
  for (;;) {
    bool moved = false;
    for (auto& [rank, stream] : streams_) {
      if (stream.unsent.empty()) continue;
      const size_t written =
          network_->link(rank).write({}, std::as_bytes(std::span(stream.unsent)));
      stream.unsent.erase(0, written);
      moved |= written > 0;
    }
    const Seconds soon = network_->tend();
    network_->arm();
    if (!network_->progress() && !moved) {
      const bool unsent = std::ranges::any_of(
          streams_, [](const auto& entry) { return !entry.second.unsent.empty(); });
      // tend() may just have brought a link up, and nothing would say so.
      return unsent ? std::min(soon, 0.002) : soon;
    }
    network_->disarm();
  }
}

void OobChannel::Stream::receive(Bytes bytes) {
  unread.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  while (unread.size() >= sizeof(uint32_t) &&
         unread.size() - sizeof(uint32_t) >= decode<uint32_t>(unread)) {
    const auto frame = decode<std::string>(unread);
    unread.erase(0, sizeof(uint32_t) + frame.size());
    listener.on_message(decode<OobMessage>(frame));
  }
}

}  // namespace minimpi
