// Carries a transport's out-of-band messages to its peers where no agent does, over TCP links made
// on first use. PMI cannot: what is put there is seen only after a barrier of the whole job.
#pragma once

#include <functional>
#include <map>

#include "common/codec.hpp"
#include "common/rank_messages.hpp"
#include "transport/network.hpp"

namespace minimpi {

class OobChannel final : TransportOwner {
 public:
  struct Listener {
    std::function<Contact(int peer)> contact;
    std::function<void(const OobMessage&)> on_message;
    std::function<void(const LinkReport&)> on_report;
  };

  OobChannel(const Settings& settings, const Identity& identity, Listener listener);

  [[nodiscard]] uint16_t port() const { return network_->listening_port(); }
  void send(const OobMessage& message) { peer(message.to).unsent += encode(encode(message)); }
  // Does all that can be done now. Returns how soon it is wanted again, short of descriptor()
  // becoming readable.
  Seconds serve();
  [[nodiscard]] int descriptor() const { return network_->descriptor(); }

 private:
  struct Stream final : Reader {
    explicit Stream(const Listener& whom) : listener(whom) {}
    void receive(Bytes bytes) override;
    MutableBytes landing() override { return {}; }
    void landed(size_t /*count*/) override {}
    void fetched(uint32_t /*ticket*/, size_t /*count*/) override {}

    const Listener& listener;
    std::string unread;
    std::string unsent;
  };

  Stream& peer(int rank) { return streams_.try_emplace(rank, listener_).first->second; }

  Reader& reader(int rank) override { return peer(rank); }
  Contact contact(int rank) override { return listener_.contact(rank); }
  // This is the out-of-band channel, so it has none of its own.
  void send_oob(int /*rank*/, std::string /*message*/) override {}
  void report(const LinkReport& report) override { listener_.on_report(report); }
  void fell_back(const Failure& /*failure*/) override {}

  Listener listener_;
  std::map<int, Stream> streams_;
  std::unique_ptr<Network> network_;
};

}  // namespace minimpi
