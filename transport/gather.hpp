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
      if (count > part) copy_bytes(body.first(count - part), {to + part, count - part});
    } else if (count > 0) {
      copy_bytes(body.subspan(offset - head.size(), count), {to, count});
    }
  }
};

}  // namespace minimpi
