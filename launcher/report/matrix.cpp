#include "launcher/report/matrix.hpp"

#include <fmt/core.h>

#include <numeric>

#include "common/text.hpp"
#include "launcher/diagnosis/paths.hpp"

namespace minimpi {

Matrix::Matrix(const Snapshot& snapshot, size_t most) : nodes(snapshot.nodes.size()) {
  const int count = static_cast<int>(nodes.size());
  // MPI_Init has sent small and large messages round the ring of nodes.
  for (int node = 0; node < count && snapshot.initialized; ++node) {
    cells_[std::minmax(node, (node + 1) % count)] = Cell::works;
  }
  const Paths paths = paths_of(snapshot);
  for (const auto& [pair, path] : paths) {
    constexpr std::array kByHealth{Cell::untried, Cell::dead, Cell::small_only, Cell::works};
    cells_[pair] = kByHealth.at(static_cast<size_t>(path.health));
  }
  for (const NodePair& pair : slow_pairs(paths)) cells_[pair] = Cell::slow;

  std::vector<int> trouble(nodes.size());
  for (int node = 0; node < count; ++node) trouble[node] = snapshot.nodes[node].inventory ? 0 : 1;
  for (const auto& [pair, cell] : cells_) {
    for (const int node : {pair.first, pair.second}) trouble[node] += cell != Cell::works;
  }
  std::iota(nodes.begin(), nodes.end(), 0);
  std::ranges::stable_sort(nodes, std::greater(), [&](int node) { return trouble[node]; });
  nodes.resize(std::min(nodes.size(), most));
  std::ranges::sort(nodes);
}

Cell Matrix::at(int one, int other) const {
  const auto found = cells_.find(std::minmax(one, other));
  return found == cells_.end() ? Cell::untried : found->second;
}

std::string format_matrix(const Snapshot& snapshot) {
  if (snapshot.nodes.size() < 2) return {};
  const Matrix matrix(snapshot, 16);
  const auto name = [&](int node) { return printable(snapshot.nodes[node].name, 24); };
  size_t width = 0;
  for (const int node : matrix.nodes) width = std::max(width, name(node).size());

  std::string text(width + 4, ' ');
  for (const int node : matrix.nodes) text += fmt::format("{:>5}", node + 1);
  std::set<Cell> used;
  for (const int row : matrix.nodes) {
    text += fmt::format("\n{:<{}}{:>4}", name(row), width, row + 1);
    for (const int column : matrix.nodes) {
      if (row != column) used.insert(matrix.at(row, column));
      text += fmt::format("{:>5}", row == column ? "" : style_of(matrix.at(row, column)).mark);
    }
    text.erase(text.find_last_not_of(' ') + 1);
  }
  std::vector<std::string> legend;
  for (const Cell cell : used) {
    if (cell != Cell::works) {
      legend.push_back(fmt::format("{}: {}", style_of(cell).mark, style_of(cell).meaning));
    }
  }
  if (matrix.nodes.size() < snapshot.nodes.size()) {
    legend.push_back(
        fmt::format("{} of {} nodes shown", matrix.nodes.size(), snapshot.nodes.size()));
  }
  return text + "\n" + (legend.empty() ? "" : join(legend, "; ") + "\n");
}

}  // namespace minimpi
