// A numbering of some of the job's ranks, with messages of its own.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "runtime/attributes.hpp"
#include "runtime/grid.hpp"

namespace minimpi {

// Ranks of the world, in the group's order.
using Group = std::vector<int>;

// MPI_IDENT, MPI_SIMILAR or MPI_UNEQUAL.
int compare(Group first, Group second);

// Each member picks the context in which it receives, so making a communicator takes no search for
// one that is free everywhere.
struct Member {
  int in_world;
  uint32_t context;  // even

  [[nodiscard]] uint32_t collective_context() const { return context + 1; }
};

class Communicator;

// This rank's contexts, and the communicator that has each.
class Contexts {
 public:
  static constexpr uint32_t kWorld = 0;
  static constexpr uint32_t kSelf = 2;

  // Goes round them all, so that a message that nobody received does not turn up in the next
  // communicator. Throws if none is free.
  uint32_t find_free();
  void claim(uint32_t context, const Communicator& owner) { in_use_[context] = &owner; }
  void release(uint32_t context) { in_use_.erase(context); }

  // For reports. Null if there is none.
  [[nodiscard]] const Communicator* owner_of(uint32_t context) const;
  [[nodiscard]] const Communicator* owner_with_id(int64_t id) const;

 private:
  std::map<uint32_t, const Communicator*> in_use_;
  uint32_t latest_ = kSelf;
};

class Communicator {
 public:
  Communicator(Contexts& contexts, std::vector<Member> all, int own_rank,
               std::span<const int> node_of_rank);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator() { contexts_.release(context); }

  // Wildcards, which are negative, stay as they are.
  [[nodiscard]] int in_world(int member) const {
    return member < 0 ? member : members[member].in_world;
  }
  [[nodiscard]] Group group() const;

  const std::vector<Member> members;
  const int rank;
  const int size;
  const uint32_t context;
  const int64_t id;  // the same at every member, and 0 for the world
  // The first of each run of members that share a node.
  const std::vector<int> leaders;

  MPI_Comm handle = MPI_COMM_NULL;
  MPI_Errhandler error_handler = MPI_ERRORS_ARE_FATAL;
  Attributes attributes;
  std::string name;
  std::optional<Grid> grid;

 private:
  Contexts& contexts_;
};

}  // namespace minimpi
