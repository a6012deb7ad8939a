// A Cartesian topology: ranks on a grid, numbered in row-major order.
#pragma once

#include <optional>
#include <span>
#include <vector>

namespace minimpi {

struct Grid {
  struct Axis {
    int size;
    bool periodic;

    // Nothing if the coordinate is off the end.
    [[nodiscard]] std::optional<int> wrap(long coordinate) const;
  };

  [[nodiscard]] std::vector<int> coordinates_of(int rank) const;
  // Each coordinate must be on its axis.
  [[nodiscard]] int rank_at(std::span<const int> coordinates) const;

  std::vector<Axis> axes;
};

// `count` factors of `product`, largest first, that are as close to each other as they can be.
std::vector<int> balanced_factors(int product, int count);

}  // namespace minimpi
