// Text for the page.
#pragma once

#include <fmt/format.h>

#include "common/text.hpp"

namespace minimpi {

inline std::string escaped(std::string_view text) {
  std::string safe = replace_all(printable(text, 4000), "&", "&amp;");
  safe = replace_all(replace_all(std::move(safe), "<", "&lt;"), ">", "&gt;");
  return replace_all(std::move(safe), "\"", "&quot;");
}

}  // namespace minimpi
