#include "runtime/world.hpp"

#include "runtime/startup/phases.hpp"

namespace minimpi {

World::World(Bootstrap& bootstrap, int granted_level)
    : thread_level(granted_level),
      node_of_rank(bootstrap.membership().node_of_rank),
      board(bootstrap.board()),
      engine(bootstrap, contexts) {
  const Membership& job = bootstrap.membership();
  std::vector<Member> members(job.size());
  for (int rank = 0; rank < job.size(); ++rank) members[rank] = {rank, Contexts::kWorld};
  everyone_ = std::make_shared<Communicator>(contexts, std::move(members), job.rank, node_of_rank);
  everyone_->handle = MPI_COMM_WORLD;
  everyone_->name = "MPI_COMM_WORLD";
  self_ = std::make_shared<Communicator>(contexts, std::vector{Member{job.rank, Contexts::kSelf}},
                                         0, node_of_rank);
  self_->handle = MPI_COMM_SELF;
  self_->name = "MPI_COMM_SELF";
}

void World::initialize(int thread_level) {
  if (initialized_) reject(MPI_ERR_OTHER, "MPI_Init has been called already");
  bootstrap().board().enter(Phase::open_devices);
  // Left in place if start-up throws, so that the cause is reported before any link closes.
  instance_ = new World(bootstrap(), thread_level);
  start_up(bootstrap(), instance_->engine);
  bootstrap().board().start_recording();
  initialized_ = true;
}

void World::finalize() {
  shut_down(bootstrap(), get().engine);
  delete std::exchange(instance_, nullptr);
}

}  // namespace minimpi
