#include "launcher/cli/config_file.hpp"

#include <fmt/core.h>

#include <iomanip>
#include <sstream>

#include "common/failure.hpp"
#include "common/text.hpp"
#include "launcher/hosts/hostfile.hpp"

namespace minimpi {

std::vector<ConfigLine> read_config_file(const std::string& path) {
  std::istringstream file(with_plain_lines(read_list_file(path, "configfile")));
  std::vector<ConfigLine> lines;
  size_t number = 0;
  for (std::string text; std::getline(file, text);) {
    ConfigLine line{fmt::format("{}:{}", printable(path), ++number)};
    if (contains(text, {"\0", 1})) throw UsageError(fmt::format("{}: {}", line.place, kNotText));
    // As in Intel's Hydra, a word may be in double quotes, and nothing is expanded or escaped.
    std::istringstream words(text);
    while (!(words >> std::ws).eof() && words.peek() != '#') {
      if (!(words >> std::quoted(line.words.emplace_back(), '"', '\0'))) {
        throw UsageError(line.place + ": a quotation mark is not closed");
      }
    }
    if (!line.words.empty() && line.words.back() == ":") line.words.pop_back();
    if (!line.words.empty()) lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace minimpi
