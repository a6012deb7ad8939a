// minirun's own options, declared once for the parser and for --help. Settings have their own
// table.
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
  std::string_view help;   // empty for one that is only tolerated
  void (*apply)(Given&);
};

std::span<const Option> all_options();

// NAME=VALUE, with a name that a shell would accept.
bool is_assignment(std::string_view word);
void export_to_all(Options& options, const std::string& assignment);

}  // namespace minimpi
