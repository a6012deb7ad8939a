// Options of Open MPI, Hydra and Intel MPI that minirun does not take, and what to do instead.
#pragma once

#include <optional>
#include <string_view>

namespace minimpi {

// `name` has no dashes in front. Nothing for one that is not known.
std::optional<std::string_view> advice_for_option(std::string_view name);

}  // namespace minimpi
