// Reads what the libraries of another MPI's ranks say of themselves, once for each set of them.
#pragma once

#include <map>

#include "launcher/control/observations.hpp"
#include "launcher/spawn/worker.hpp"

namespace minimpi {

class LibraryReader {
 public:
  LibraryReader(Workers& workers, std::function<void()> on_news)
      : workers_(workers), on_news_(std::move(on_news)) {}

  // Notes the process's files and limits now, while it is sure to be there, and fills in the rest
  // of `rank`, which must outlive us, when they have been read.
  void identify(RankState& rank, pid_t pid);

 private:
  struct Identity {
    MpiLibrary library;
    std::string program_build;
    std::vector<Interposer> interposers;
    MINIMPI_FIELDS(library, program_build, interposers)
  };
  struct Reading {
    std::optional<Identity> result;
    std::vector<RankState*> ranks;
  };

  void share(const Reading& reading);

  Workers& workers_;
  std::function<void()> on_news_;
  std::map<std::vector<std::string>, Reading> readings_;  // by the files, in order
};

}  // namespace minimpi
