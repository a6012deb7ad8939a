// What can be learnt of a rank without its library's help: from its files, its PMI requests and its
// descriptors.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/fields.hpp"

namespace minimpi {

struct MpiLibrary {
  std::string path;
  std::string version;  // "MPICH 4.0.2"
  std::string build;
  std::string compiler;
  MINIMPI_FIELDS(path, version, build, compiler)
};

struct PmiTranscript {
  int requests = 0;
  std::vector<std::string> latest;  // commands and keys, never values
  int barriers = 0;                 // that it has come through
  MINIMPI_FIELDS(requests, latest, barriers)
};

// A TCP connection on which the kernel has had to send the same thing again and again.
struct StuckConnection {
  std::string address;
  uint16_t port = 0;
  bool established = false;
  int retries = 0;
  MINIMPI_FIELDS(address, port, established, retries)
};

struct Descriptors {
  std::vector<StuckConnection> stuck;
  std::vector<uint16_t> listening;
  std::vector<std::string> device_nodes;  // RDMA devices that it has open
  MINIMPI_FIELDS(stuck, listening, device_nodes)
};

}  // namespace minimpi
