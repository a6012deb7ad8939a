// All that exists between MPI_Init and MPI_Finalize, and the handles by which programs name it.
#pragma once

#include "runtime/communicator.hpp"
#include "runtime/datatypes/buffer.hpp"
#include "runtime/datatypes/reduction.hpp"
#include "runtime/handle_table.hpp"
#include "runtime/messaging/engine.hpp"

namespace minimpi {

// Shared, because a communicator that the program has freed still serves its requests.
using SharedCommunicator = std::shared_ptr<Communicator>;

// What it takes to start a persistent request again.
struct Persistence {
  MatchBits match_bits;
  SendMode mode;
  bool active = false;  // from MPI_Start until a Wait or Test has finished it
};

// A request that a program holds.
struct Operation : Request {
  Operation(SharedCommunicator on, Direction way, int with, MessageBuffer&& buffer_in_use)
      : communicator(std::move(on)), direction(way), peer(with), data(std::move(buffer_in_use)) {}

  SharedCommunicator communicator;
  Direction direction;
  int peer;  // in the world; or MPI_ANY_SOURCE or MPI_PROC_NULL
  MessageBuffer data;
  MPI_Request freed_as = MPI_REQUEST_NULL;  // its handle, once the program has given that up
  std::optional<Persistence> persistence;

  // Wait and Test take such a request as they do a null one.
  [[nodiscard]] bool is_inactive() const { return persistence && !persistence->active; }
};

// What MPI_Mprobe found.
struct ClaimedMessage {
  SharedCommunicator communicator;
  std::unique_ptr<Unexpected> message;
};

class World {
 public:
  static void initialize(int thread_level);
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

  [[nodiscard]] int rank() const { return everyone_->rank; }

  [[nodiscard]] const SharedCommunicator* find_communicator(MPI_Comm handle) const {
    if (handle == MPI_COMM_WORLD) return &everyone_;
    return handle == MPI_COMM_SELF ? &self_ : communicators.find(handle);
  }

  // These throw if there is no such thing.
  [[nodiscard]] const SharedCommunicator& shared(MPI_Comm handle,
                                                 const char* argument = "comm") const {
    const SharedCommunicator* found = find_communicator(handle);
    if (found == nullptr) communicators.reject_handle(handle, argument);
    return *found;
  }
  Communicator& communicator(MPI_Comm handle, const char* argument = "comm") const {
    return *shared(handle, argument);
  }
  const Group& group(MPI_Group handle, const char* argument = "group") const {
    return handle == MPI_GROUP_EMPTY ? nobody_ : groups.at(handle, argument);
  }

  const int thread_level;
  const std::span<const int> node_of_rank;
  Board& board;
  Contexts contexts;
  Engine engine;
  Keys keys;

  HandleTable<SharedCommunicator> communicators{
      {0x84000000, MPI_ERR_COMM, "a communicator", MPI_COMM_NULL, "MPI_COMM_NULL"}};
  HandleTable<Group> groups{
      {0x88000000, MPI_ERR_GROUP, "a group", MPI_GROUP_NULL, "MPI_GROUP_NULL"}};
  // The first few handles of this class are the predefined pairs'.
  HandleTable<Datatype> datatypes{
      {0x8c000100, MPI_ERR_TYPE, "a datatype", MPI_DATATYPE_NULL, "MPI_DATATYPE_NULL"}};
  HandleTable<UserFunction> operators{
      {0x98000000, MPI_ERR_OP, "an operation that the program made", MPI_OP_NULL, "MPI_OP_NULL"}};
  HandleTable<Operation> operations{
      {0xac000000, MPI_ERR_REQUEST, "an open request", MPI_REQUEST_NULL, "MPI_REQUEST_NULL"}};
  HandleTable<ClaimedMessage> messages{
      {0xec000000, MPI_ERR_REQUEST, "a probed message", MPI_MESSAGE_NULL, "MPI_MESSAGE_NULL"}};

 private:
  World(Bootstrap& bootstrap, int granted_level);

  static inline World* instance_ = nullptr;
  static inline bool initialized_ = false;

  SharedCommunicator everyone_;
  SharedCommunicator self_;
  Group nobody_;
};

}  // namespace minimpi
