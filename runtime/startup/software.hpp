// What this process is made of, as only it can see.
#pragma once

#include "common/rank_messages.hpp"

namespace minimpi {

Software describe_software();

}  // namespace minimpi
