// The rank's end of PMI-1, as Hydra and Slurm's pmi2 plug-in serve it, and gathering over that.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/fd.hpp"

namespace minimpi {

class PmiClient {
 public:
  // `await` returns once the socket is readable. It is what keeps the time.
  PmiClient(int socket, int rank, int size, std::function<void(int)> await)
      : socket_(socket), rank_(rank), size_(size), await_(std::move(await)) {}

  void init();
  void barrier();
  // Rank 0 is given what every rank contributed, and every rank is given what it makes of that.
  // Were each to read them all, the launcher would serve the square of the job's size.
  std::string gather(std::string_view entry,
                     const std::function<std::string(std::vector<std::string>)>& combine);
  void finalize();
  void abort(int status) const;

 private:
  std::string request(const std::string& line);
  void put(const std::string& key, std::string_view bytes);
  std::string get(const std::string& key);

  int socket_;  // the launcher's, which stays open for a later owner of the process
  int rank_;
  int size_;
  std::function<void(int)> await_;
  std::string space_;
  size_t longest_value_ = 0;
  int gathers_ = 0;
};

}  // namespace minimpi
