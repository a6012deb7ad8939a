// What --help prints. packaging/ makes the manual pages and the completions out of it.
#pragma once

#include "launcher/cli/option_table.hpp"

namespace minimpi {

std::string help_text(Tool tool);

}  // namespace minimpi
