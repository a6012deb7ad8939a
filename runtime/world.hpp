// All that exists between MPI_Init and MPI_Finalize, and the handles by which programs name it.
#pragma once

#include <memory>

#include "runtime/communicator.hpp"
#include "runtime/error.hpp"
#include "runtime/messaging/engine.hpp"

namespace minimpi {

// A request that a program holds.
struct Operation {
  Request request;
  const Communicator* communicator = nullptr;  // null while the slot is free
  bool is_receive = false;
  int peer = 0;
};

class OperationTable {
 public:
  Operation& add(MPI_Request& handle, const Communicator& communicator, bool is_receive, int peer);
  // Throws MPI_ERR_REQUEST.
  Operation& at(MPI_Request handle);
  void remove(MPI_Request handle);

 private:
  std::vector<std::unique_ptr<Operation>> slots_;
  std::vector<MPI_Request> free_;
};

class World {
 public:
  static void initialize();
  static void finalize();
  static bool initialized() { return initialized_; }
  static bool finalized() { return initialized_ && instance_ == nullptr; }

  static World* find() { return instance_; }
  static World& get() {
    if (instance_ == nullptr) {
      reject(MPI_ERR_OTHER, initialized_ ? "called after MPI_Finalize" : "called before MPI_Init");
    }
    return *instance_;
  }

  Communicator* find_communicator(MPI_Comm handle) {
    return handle == MPI_COMM_WORLD ? &everyone_ : handle == MPI_COMM_SELF ? &self_ : nullptr;
  }
  // Throws MPI_ERR_COMM.
  Communicator& communicator(MPI_Comm handle) {
    Communicator* found = find_communicator(handle);
    if (found == nullptr) reject_communicator(handle);
    return *found;
  }

  BoardSlot& slot;
  Engine engine;
  OperationTable operations;

 private:
  explicit World(Bootstrap& bootstrap);
  [[noreturn]] static void reject_communicator(MPI_Comm handle);

  static inline World* instance_ = nullptr;
  static inline bool initialized_ = false;

  Communicator everyone_;
  Communicator self_;
};

}  // namespace minimpi
