// A buffer that holds a block for each rank, as the collectives' arguments describe it.
#pragma once

#include <memory_resource>

#include "runtime/api/arguments.hpp"
#include "runtime/collectives/collectives.hpp"

namespace minimpi {

// Its arguments are checked only when a block is asked for, since many count only at the root.
class Layout {
 public:
  enum class Side { send, receive };

  // Blocks of one size, end to end.
  Layout(Side side, const void* base, int count, MPI_Datatype type)
      : side_(side), base_(base), count_(count), type_(type) {}
  // Displacements count elements.
  Layout(Side side, const void* base, const int* counts, const int* displacements,
         MPI_Datatype type)
      : side_(side), base_(base), type_(type), counts_(counts), displacements_(displacements) {}
  // Displacements count bytes.
  Layout(Side side, const void* base, const int* counts, const int* displacements,
         const MPI_Datatype* types)
      : side_(side), base_(base), counts_(counts), displacements_(displacements), types_(types) {}

  [[nodiscard]] bool in_place() const { return base_ == MPI_IN_PLACE; }
  [[nodiscard]] Buffer block(int rank) const;

 private:
  Side side_;
  const void* base_;
  int count_ = 0;
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
  std::optional<const int*> counts_;
  const int* displacements_ = nullptr;
  std::optional<const MPI_Datatype*> types_;
};

class PackedBlocks {
 public:
  // `pack` is one of Packed's functions.
  PackedBlocks(const Layout& layout, int ranks, Packed (*pack)(const Buffer&));

  [[nodiscard]] Blocks blocks() const { return blocks_; }
  Packed& operator[](int rank) { return packed_[rank]; }
  void write_back() const;

 private:
  // With few ranks, allocating would be a good part of a short collective's time.
  std::array<std::byte, 512> room_;
  std::pmr::monotonic_buffer_resource memory_{room_.data(), room_.size()};
  std::pmr::vector<Packed> packed_{&memory_};
  std::pmr::vector<MutableBytes> blocks_{&memory_};
};

}  // namespace minimpi
