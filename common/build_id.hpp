// Tells builds apart, whatever their version numbers say.
#pragma once

#include <string>

namespace minimpi {

// The GNU build id, in hexadecimal, of the loaded object that holds `address`; with null, of the
// program. Empty if it has none.
std::string build_id_at(const void* address);

}  // namespace minimpi
