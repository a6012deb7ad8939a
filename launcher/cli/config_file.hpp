// Hydra's -configfile, which Open MPI calls --app: the rest of the command line, a program to a
// line.
#pragma once

#include <string>
#include <vector>

namespace minimpi {

struct ConfigLine {
  std::string place;  // FILE:NUMBER
  std::vector<std::string> words;
};

// Without blank lines and comments. Throws UsageError.
std::vector<ConfigLine> read_config_file(const std::string& path);

}  // namespace minimpi
