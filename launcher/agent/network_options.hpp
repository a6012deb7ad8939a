// minirun's options about the network, for a rank whose MPI is not ours.
#pragma once

#include <functional>
#include <vector>

#include "common/settings.hpp"

namespace minimpi {

// Throws if this node lacks what they name. Other MPIs would go on without it, some in silence.
void check_network_options(const Settings& options);

// What to set, in order, as NAME=VALUE. It is every MPI's variables, since a wrapper hides which
// one will run. `current` gives the value that a variable has so far.
std::vector<std::string> network_variables(const Settings& options,
                                           const std::function<std::string(const char*)>& current);

}  // namespace minimpi
