// A rank that writes no board, as it looks from outside: one of another MPI, or one that attach
// found.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/clock.hpp"
#include "common/failure.hpp"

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

struct Look {
  std::string call;      // the MPI function that it is in; empty if none, or if there is no stack
  Seconds held_for = 0;  // since the first look that found it in this very call
  std::optional<Failure> no_stack;
  Descriptors descriptors;
  MINIMPI_FIELDS(call, held_for, no_stack, descriptors)

  [[nodiscard]] bool in_init() const { return call.starts_with("MPI_Init"); }
};

// A healthy job is left alone at first, and small ones end before they are looked at.
inline constexpr Seconds kFirstLook = 2;
inline constexpr Seconds kLookEvery = 1.5;
// Three looks in a row, which from the start of a job is 5 s.
inline constexpr Seconds kHeldAfter = 1.7 * kLookEvery;

struct OutsideView {
  MpiLibrary library;
  bool identified = false;  // the library's file has been read, or could not be
  PmiTranscript pmi;
  bool at_barrier = false;  // the launcher's
  std::optional<Look> look;
  MINIMPI_FIELDS(library, identified, pmi, at_barrier, look)

  [[nodiscard]] bool in_call() const { return look && !look->call.empty(); }
  [[nodiscard]] bool in_init() const { return look && look->in_init(); }
};

}  // namespace minimpi
