// The values that a program hangs on a communicator.
#pragma once

#include <mpi.h>

#include <memory>
#include <optional>
#include <vector>

namespace minimpi {

struct Keyval {
  MPI_Comm_copy_attr_function* on_copy;
  MPI_Comm_delete_attr_function* on_delete;
  void* extra_state;
  int handle = MPI_KEYVAL_INVALID;
};

// The program's callbacks may call MPI, even to change these very attributes. If one of them
// fails, the function that called it throws.
class Attributes {
 public:
  // Shared, because a key that the program has freed still serves the values that have it.
  using Key = std::shared_ptr<Keyval>;

  [[nodiscard]] std::optional<void*> get(const Key& key) const;
  void set(MPI_Comm owner, const Key& key, void* value);
  void erase(MPI_Comm owner, const Key& key);
  // The latest goes first.
  void clear(MPI_Comm owner);
  void copy_to(MPI_Comm owner, Attributes& other) const;

 private:
  struct Attribute {
    Key key;
    void* value;
  };

  std::vector<Attribute> attributes_;
};

}  // namespace minimpi
