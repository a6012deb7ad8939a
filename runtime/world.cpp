#include "runtime/world.hpp"

#include "runtime/startup/phases.hpp"

namespace minimpi {
namespace {

// MPICH's class and kind bits for an allocated request.
constexpr uint32_t kFirstRequest = 0xac000000;
constexpr size_t kMostRequests = 1 << 26;

}  // namespace

Operation& OperationTable::add(MPI_Request& handle, const Communicator& communicator,
                               bool is_receive, int peer) {
  if (free_.empty()) {
    if (slots_.size() == kMostRequests) {
      reject(MPI_ERR_OTHER, "{} requests are open", kMostRequests);
    }
    free_.push_back(static_cast<MPI_Request>(kFirstRequest + slots_.size()));
    slots_.push_back(std::make_unique<Operation>());
  }
  handle = free_.back();
  free_.pop_back();
  Operation& operation = *slots_[handle - kFirstRequest];
  operation.communicator = &communicator;
  operation.is_receive = is_receive;
  operation.peer = peer;
  return operation;
}

Operation& OperationTable::at(MPI_Request handle) {
  const uint32_t index = handle - kFirstRequest;
  if (index >= slots_.size() || slots_[index]->communicator == nullptr) {
    reject(MPI_ERR_REQUEST, "request is {:#x}, which is not an open request",
           static_cast<unsigned>(handle));
  }
  return *slots_[index];
}

void OperationTable::remove(MPI_Request handle) {
  at(handle).communicator = nullptr;
  free_.push_back(handle);
}

World::World(Bootstrap& bootstrap)
    : slot(bootstrap.slot()),
      engine(bootstrap),
      everyone_{MPI_COMM_WORLD, 0, bootstrap.membership().rank, bootstrap.membership().size()},
      self_{MPI_COMM_SELF, 2, 0, 1, {everyone_.rank}} {}

void World::initialize() {
  if (initialized_) reject(MPI_ERR_OTHER, "MPI_Init has been called already");
  bootstrap().slot().enter(Phase::open_devices);
  // Left in place if start-up throws, so that the cause is reported before any link closes.
  instance_ = new World(bootstrap());
  start_up(bootstrap(), instance_->engine);
  initialized_ = true;
}

void World::finalize() {
  shut_down(bootstrap(), get().engine);
  delete std::exchange(instance_, nullptr);
}

void World::reject_communicator(MPI_Comm handle) {
  if (handle == MPI_COMM_NULL) reject(MPI_ERR_COMM, "comm is MPI_COMM_NULL");
  reject(MPI_ERR_COMM, "comm is {:#x}, which is not a communicator", static_cast<unsigned>(handle));
}

}  // namespace minimpi
