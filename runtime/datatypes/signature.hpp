// The sizes of a datatype's basic elements, in order: as much of its type signature as it takes to
// count the elements in a message. Repetition stays folded.
#pragma once

#include <memory>
#include <optional>
#include <vector>

namespace minimpi {

struct Signature {
  size_t bytes = 0;
  size_t elements = 0;
  // What is repeated to make those up. Null if all the elements are of one size.
  std::shared_ptr<const std::vector<Signature>> pattern;

  // Adds to a list of parts, or to its last part if that is more of the same.
  static void append(std::vector<Signature>& parts, const Signature& next, size_t times);
  static Signature sequence(std::vector<Signature> parts);

  // In a message of any length. Nothing if it ends inside an element.
  [[nodiscard]] std::optional<size_t> elements_in(size_t length) const;
};

}  // namespace minimpi
