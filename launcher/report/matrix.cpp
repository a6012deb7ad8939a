#include "launcher/report/matrix.hpp"

#include <fmt/core.h>

#include <numeric>

#include "common/text.hpp"

namespace minimpi {

namespace {

// In at most five characters: "2.4G", "12M!", "4.8%", "FAIL".
std::string text_of_cell(const Matrix& matrix, int from, int to) {
  const Cell cell = matrix.at(from, to);
  std::string mark(style_of(cell).mark);
  if (cell == Cell::lossy) return fmt::format("{:.1f}%", 100 * matrix.timing(from, to)->loss());
  if (cell > Cell::slow || matrix.bandwidth(from, to) == 0) return mark;
  const std::string figure = format_bandwidth(matrix.bandwidth(from, to));
  return replace_all(replace_all(figure, " ", ""), "B/s", cell == Cell::slow ? mark : "");
}

}  // namespace

Matrix::Matrix(const Snapshot& snapshot, size_t most) : nodes(snapshot.nodes.size()) {
  const int count = static_cast<int>(nodes.size());
  const auto mark = [&](const NodePair& pair, Cell cell) {
    cells_[pair] = cells_[{pair.second, pair.first}] = cell;
  };
  // MPI_Init has sent small and large messages round the ring of nodes.
  for (int node = 0; node < count && snapshot.initialized; ++node) {
    mark({node, (node + 1) % count}, Cell::works);
  }
  const Paths paths = paths_of(snapshot);
  for (const auto& [pair, path] : paths) {
    constexpr std::array kByHealth{Cell::untried, Cell::dead, Cell::small_only, Cell::works};
    mark(pair, kByHealth.at(static_cast<size_t>(path.health)));
  }
  const PathQuality quality(snapshot, paths);
  timings_ = quality.timings;
  for (const NodePair& pair : quality.slow.pairs) mark(pair, Cell::slow);
  for (const NodePair& pair : quality.below_minimum.pairs) mark(pair, Cell::slow);
  for (const NodePair& pair : quality.lossy.pairs) mark(pair, Cell::lossy);
  for (const ClosedDirection& closed : closed_directions(paths)) {
    cells_[{closed.caller, closed.answerer}] = Cell::closed;
  }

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

Cell Matrix::at(int from, int to) const {
  const auto found = cells_.find({from, to});
  return found == cells_.end() ? Cell::untried : found->second;
}

const Timing* Matrix::timing(int from, int to) const {
  const auto found = timings_.find(std::minmax(from, to));
  return found == timings_.end() || found->second.round_trip == 0 ? nullptr : &found->second;
}

double Matrix::bandwidth(int from, int to) const {
  return timing(from, to) != nullptr ? timing(from, to)->bandwidths.at(from < to ? 0 : 1) : 0;
}

std::string Matrix::other_figures() const {
  std::vector<Seconds> round_trips;
  int packets = 0;
  int retransmissions = 0;
  for (const auto& [pair, timing] : timings_) {
    if (timing.round_trip > 0) round_trips.push_back(timing.round_trip);
    packets += timing.packets;
    retransmissions += timing.retransmissions;
  }
  if (round_trips.empty()) return {};
  const auto [shortest, longest] = std::ranges::minmax(round_trips);
  return fmt::format("round trips take {} to {}", format_latency(shortest),
                     format_latency(longest)) +
         (packets > 0
              ? fmt::format("; {} of {} small packets were sent again", retransmissions, packets)
              : "");
}

std::string format_matrix(const Snapshot& snapshot) {
  if (snapshot.nodes.size() < 2) return {};
  const Matrix matrix(snapshot, 16);
  const auto name = [&](int node) { return printable(snapshot.nodes[node].name, 24); };
  size_t width = 0;
  for (const int node : matrix.nodes) width = std::max(width, name(node).size());

  std::string text(width + 4, ' ');
  for (const int node : matrix.nodes) text += fmt::format("{:>6}", node + 1);
  std::set<Cell> used;
  for (const int row : matrix.nodes) {
    text += fmt::format("\n{:<{}}{:>4}", name(row), width, row + 1);
    for (const int column : matrix.nodes) {
      if (row != column) used.insert(matrix.at(row, column));
      text += fmt::format("{:>6}", row == column ? "" : text_of_cell(matrix, row, column));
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
  if (const std::string figures = matrix.other_figures(); !figures.empty()) {
    text += "\nin bytes a second, from row to column; " + figures;
  }
  return text + "\n" + (legend.empty() ? "" : join(legend, "; ") + "\n");
}

}  // namespace minimpi
