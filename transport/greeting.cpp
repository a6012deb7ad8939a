#include "transport/greeting.hpp"

#include <algorithm>

namespace minimpi {

Greeting::Greeting(const Identity& sender, int receiver) : from(sender.rank), to(receiver) {
  std::copy_n(sender.secret.begin(), token.size(), token.begin());
}

bool Greeting::is_for(const Identity& receiver) const {
  Secret claimed = receiver.secret;
  std::ranges::copy(token, claimed.begin());
  return magic == kMagic && protocol == kProtocol && to == receiver.rank && from >= 0 &&
         from != to && same_secret(claimed, receiver.secret);
}

}  // namespace minimpi
