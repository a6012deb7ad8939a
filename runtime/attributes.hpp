// The values that a program hangs on a communicator.
#pragma once

#include <set>

#include "runtime/handle_table.hpp"

namespace minimpi {

// Fortran's bindings call the program's functions for us, in that language's way. `width` is
// MPICH's code for the kind of integer that the value is.
using CopyProxy = int(MPI_Comm_copy_attr_function* function, MPI_Comm owner, int keyval,
                      void* extra_state, int width, void* value, void** copy, int* flag);
using DeleteProxy = int(MPI_Comm_delete_attr_function* function, MPI_Comm owner, int keyval,
                        int width, void* value, void* extra_state);

struct Keyval {
  int call_on_copy(MPI_Comm owner, void* value, void** copy, int* flag) const;
  int call_on_delete(MPI_Comm owner, void* value) const;

  MPI_Comm_copy_attr_function* on_copy;
  MPI_Comm_delete_attr_function* on_delete;
  void* extra_state;
  int handle = MPI_KEYVAL_INVALID;
  CopyProxy* copy_proxy = nullptr;
  DeleteProxy* delete_proxy = nullptr;
};

// Shared, because a key that the program has freed lives on, handle and all, while values have it.
using Key = std::shared_ptr<Keyval>;

class Keys {
 public:
  int add(Keyval keyval);
  // These throw MPI_ERR_KEYVAL.
  [[nodiscard]] Key at(int handle) const;
  void free(int handle);

 private:
  [[nodiscard]] bool is_gone(int handle) const;

  HandleTable<Key> table_{{0xa4400000, MPI_ERR_KEYVAL, "a key that the program made",
                           MPI_KEYVAL_INVALID, "MPI_KEYVAL_INVALID"}};
  std::set<int> freed_;
};

// The program's callbacks may call MPI, even to change these very attributes. If one of them
// fails, the function that called it throws.
class Attributes {
 public:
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
