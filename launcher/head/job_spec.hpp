// What the head is asked to run.
#pragma once

#include "launcher/control/messages.hpp"
#include "launcher/hosts/host.hpp"

namespace minimpi {

struct JobSpec {
  Settings settings;
  std::vector<Host> nodes;
  std::vector<int> node_of_rank;
  std::vector<Program> programs;
  std::vector<std::string> inherited_environment;
  std::vector<std::string> environment;  // set on the command line
  bool label_output = false;
  bool trace = false;
  bool reports_findings = true;
  bool reads_input = true;
};

}  // namespace minimpi
