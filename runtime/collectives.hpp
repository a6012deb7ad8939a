// Collectives, over point-to-point messages. Operands always combine in rank order, along a tree
// that depends only on the size, so results have the same bits on every rank and in every run.
#pragma once

#include "runtime/communicator.hpp"
#include "runtime/messaging/engine.hpp"
#include "runtime/reduction.hpp"

namespace minimpi {

struct Reduction {
  Combine combine;
  size_t count;
};

class Collective {
 public:
  Collective(Engine& engine, const Communicator& communicator)
      : engine_(engine), comm_(communicator) {}

  void barrier();
  void broadcast(MutableBytes data, int root);
  // `input` may be `output`, which counts only at the root.
  void reduce(Bytes input, MutableBytes output, Reduction reduction, int root);
  void allreduce(Bytes input, MutableBytes output, Reduction reduction);

 private:
  static constexpr int kNobody = -1;

  void exchange(Bytes outgoing, int to, MutableBytes incoming, int from);
  void send(Bytes data, int to) { exchange(data, to, {}, kNobody); }
  void receive(MutableBytes data, int from) { exchange({}, kNobody, data, from); }

  Engine& engine_;
  const Communicator& comm_;
};

}  // namespace minimpi
