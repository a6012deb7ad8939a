// A node's leader tries every rail with its neighbours in the ring of nodes: a send, and a read.
#pragma once

#include "runtime/bootstrap.hpp"
#include "transport/network.hpp"

namespace minimpi {

// It must outlive the partners' own checks, which read from it.
class RailCheck {
 public:
  RailCheck(Bootstrap& bootstrap, const std::vector<PortChoice>& rails, std::vector<int> partners,
            const std::filesystem::path& libraries);
  ~RailCheck();

  // It goes on for as long as some partner has answered on no rail. That is not a dead rail, and
  // is left to the launcher to explain.
  std::vector<DeadPath> find_dead_paths();

 private:
  class Swap;
  class Rail;

  [[nodiscard]] std::optional<int> silent_partner() const;
  void turn();

  Bootstrap& bootstrap_;
  std::vector<int> partners_;
  std::vector<std::unique_ptr<Rail>> rails_;
};

}  // namespace minimpi
