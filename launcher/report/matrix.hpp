// The state of each path that is known, as a table of nodes by nodes.
#pragma once

#include <map>

#include "launcher/diagnosis/snapshot.hpp"

namespace minimpi {

MINIMPI_ENUM(Cell, untried, works, slow, small_only, dead)

struct CellStyle {
  std::string_view mark;
  std::string_view meaning;
};
inline constexpr std::array<CellStyle, 5> kCellStyles{{{"?", "not tried"},
                                                       {"ok", "works"},
                                                       {"slow", "far slower than the others"},
                                                       {"MTU", "large packets are lost"},
                                                       {"FAIL", "nothing gets through"}}};

inline const CellStyle& style_of(Cell cell) { return kCellStyles.at(static_cast<size_t>(cell)); }

class Matrix {
 public:
  // Of a large job it shows `most` nodes: those with trouble first.
  Matrix(const Snapshot& snapshot, size_t most);

  [[nodiscard]] Cell at(int one, int other) const;

  std::vector<int> nodes;

 private:
  std::map<NodePair, Cell> cells_;
};

std::string format_matrix(const Snapshot& snapshot);

}  // namespace minimpi
