#include "runtime/grid.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace minimpi {
namespace {

// Tries the ways to write a number as factors that never rise. The best has the least between its
// largest and its smallest. A tie goes, as in MPICH, to the way whose small factors are larger.
class FactorSearch {
 public:
  FactorSearch(int product, int count) : trial_(count) {
    for (int divisor = 1; divisor <= product / divisor; ++divisor) {
      if (product % divisor != 0) continue;
      divisors_.push_back(divisor);
      if (divisor != product / divisor) divisors_.push_back(product / divisor);
    }
    std::ranges::sort(divisors_);
    extend(0, product);
  }

  std::vector<int> best;

 private:
  void extend(size_t place, int rest) {
    if (place == trial_.size()) {
      if (rest == 1 && is_better()) best = trial_;
      return;
    }
    const auto places_left = static_cast<double>(trial_.size() - place);
    for (const int factor : divisors_) {
      if (factor > rest || (place > 0 && factor > trial_[place - 1])) return;
      if (rest % factor != 0 || std::pow(factor, places_left) < rest) continue;
      trial_[place] = factor;
      // The smallest factor will be no larger than this one, nor than what is then left.
      if (is_as_close(places_left > 1 ? std::min(factor, rest / factor) : factor)) {
        extend(place + 1, rest / factor);
      }
    }
  }

  [[nodiscard]] bool is_as_close(int smallest) const {
    return best.empty() || trial_.front() - smallest <= best.front() - best.back();
  }

  // Of a whole trial, which is known to be as close.
  [[nodiscard]] bool is_better() const {
    return best.empty() || trial_.front() - trial_.back() < best.front() - best.back() ||
           std::lexicographical_compare(best.rbegin(), best.rend(), trial_.rbegin(), trial_.rend());
  }

  std::vector<int> divisors_;
  std::vector<int> trial_;
};

}  // namespace

std::optional<int> Grid::Axis::wrap(long coordinate) const {
  if (!periodic && (coordinate < 0 || coordinate >= size)) return std::nullopt;
  return static_cast<int>((coordinate % size + size) % size);
}

std::vector<int> Grid::coordinates_of(int rank) const {
  std::vector<int> coordinates(axes.size());
  for (size_t i = axes.size(); i-- > 0; rank /= axes[i].size) coordinates[i] = rank % axes[i].size;
  return coordinates;
}

int Grid::rank_at(std::span<const int> coordinates) const {
  int rank = 0;
  for (size_t i = 0; i < axes.size(); ++i) rank = rank * axes[i].size + coordinates[i];
  return rank;
}

std::vector<int> balanced_factors(int product, int count) {
  if (count == 0) return {};
  // No int has more factors than this that are not 1.
  constexpr int kMost = std::numeric_limits<int>::digits;
  std::vector<int> factors = FactorSearch(product, std::min(count, kMost)).best;
  factors.resize(count, 1);
  return factors;
}

}  // namespace minimpi
