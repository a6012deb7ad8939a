// The options of minirun and miniwatch, declared once. The parser and --help read this table and
// that of the settings; the manual pages and completion read --help.
#pragma once

#include <functional>

#include "launcher/cli/options.hpp"

namespace minimpi {

// An option as it was given.
struct Given {
  Options& options;
  Section& section;
  std::string spelling;
  std::string value;
  // For an option that takes a second word.
  std::function<std::string()> next_word;
};

struct Option {
  std::string_view names;  // separated by spaces; each takes one dash or two
  std::string_view value;  // empty for a switch
  std::string_view help;
  void (*apply)(Given&);
};

struct OptionGroup {
  std::string_view heading;
  std::span<const Option> options;
};

std::span<const OptionGroup> option_groups();

MINIMPI_ENUM(Tool, minirun, miniwatch)

// Those of an option's or a setting's names that the tool takes.
std::vector<std::string_view> names_taken_by(Tool tool, std::string_view names);

// NAME=VALUE, with a name that a shell would accept.
bool is_assignment(std::string_view word);
void export_to_all(Options& options, const std::string& assignment);

}  // namespace minimpi
