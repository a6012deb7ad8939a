// The miniwatch command, which is minirun's program under another name.
#pragma once

#include <span>

namespace minimpi {

int run_miniwatch(std::span<char*> arguments);

}  // namespace minimpi
