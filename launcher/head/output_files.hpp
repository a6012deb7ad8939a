// The files that ranks' output goes to, by Hydra's -outfile-pattern and -errfile-pattern, or by
// Open MPI's --output-filename. The head writes them, so the nodes need not see them.
#pragma once

#include <array>
#include <map>

#include "common/fd.hpp"
#include "launcher/head/job_spec.hpp"
#include "launcher/head/line_sink.hpp"
#include "launcher/spawn/event_loop.hpp"

namespace minimpi {

struct OutputRequest {
  std::array<std::string, 2> patterns;  // by Stream
  std::string directory;                // for a stream that has no pattern
  bool copy_to_console = true;          // what goes to that directory

  [[nodiscard]] bool empty() const { return (patterns[0] + patterns[1] + directory).empty(); }
};

class OutputFiles {
 public:
  // Throws UsageError, so that a job does not start with nowhere to put its output.
  OutputFiles(const OutputRequest& request, const JobSpec& job);

  // False if the console is to have it, instead or as well.
  bool take(const StreamData& output, Seconds time);
  // Call before each turn.
  void watch(EventLoop& loop);
  void flush();
  // Bytes that wait for the reader of a FIFO.
  [[nodiscard]] size_t backlog() const;
  // Why output is being lost, if it is.
  int take_write_error() { return std::exchange(write_error_, 0); }

 private:
  struct File {
    LineSink lines;
    bool created = false;
    Fd kept_open;
  };
  using Files = std::map<std::string, File>;  // by path

  void advance(Seconds time);
  void write_out(const std::string& path, File& file);

  Files files_;
  std::map<std::string, File*> behind_;                       // those with a backlog, by path
  std::array<std::vector<Files::iterator>, 2> file_of_rank_;  // by Stream; empty for the console's
  std::array<bool, 2> copied_{};
  size_t open_files_ = 0;
  Seconds advanced_at_ = 0;
  int write_error_ = 0;
};

}  // namespace minimpi
