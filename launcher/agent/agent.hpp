// minirun's presence on a node. It talks to the head on its standard input and output, and ends,
// with everything that it started, when that pipe does.
#pragma once

namespace minimpi {

int run_agent();

}  // namespace minimpi
