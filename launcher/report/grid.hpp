// The grid that minirun compare prints, a row at a time.
#pragma once

#include "launcher/diagnosis/comparison.hpp"

namespace minimpi {

std::string format_grid_heading();
std::string format_grid_row(const Run& run);
std::string format_grid(const Comparison& comparison);

}  // namespace minimpi
