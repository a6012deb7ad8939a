// Wakes a sleeping rank of the same node. A datagram socket can be polled beside the network's
// descriptors, and one of them rings any number of peers.
#pragma once

#include <array>

#include "common/fd.hpp"

namespace minimpi {

class Doorbell {
 public:
  using Name = std::array<char, 8>;

  Doorbell();

  [[nodiscard]] const Name& name() const { return name_; }
  [[nodiscard]] int descriptor() const { return bell_.get(); }

  void ring(const Name& sleeper);
  void silence();

 private:
  Fd bell_;
  Fd button_;
  Name name_{};
};

}  // namespace minimpi
