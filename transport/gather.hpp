// The two parts of a Link::write, read as one run of bytes.
#pragma once

#include <algorithm>
#include <cstring>

#include "transport/link.hpp"

namespace minimpi {

struct Gather {
  Bytes head;
  Bytes body;

  [[nodiscard]] size_t size() const { return head.size() + body.size(); }

  void copy(size_t offset, size_t count, std::byte* to) const {
    if (offset < head.size()) {
      const size_t part = std::min(count, head.size() - offset);
      std::memcpy(to, head.data() + offset, part);
      if (count > part) std::memcpy(to + part, body.data(), count - part);
    } else if (count > 0) {
      std::memcpy(to, body.data() + (offset - head.size()), count);
    }
  }
};

}  // namespace minimpi
