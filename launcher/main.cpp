#include <fcntl.h>
#include <fmt/core.h>

#include "common/text.hpp"
#include "launcher/agent/agent.hpp"
#include "launcher/cli/job_request.hpp"
#include "launcher/head/job.hpp"
#include "launcher/report/files.hpp"
#include "launcher/report/json.hpp"

namespace minimpi {
namespace {

// A closed standard stream's number would otherwise be given to one of our pipes.
void fill_closed_streams() {
  int null = 0;
  while ((null = open("/dev/null", O_RDWR)) >= 0 && null <= STDERR_FILENO) {
  }
  close(null);
}

int run_job(const Options& options) {
  const JobSpec spec = plan_job(options);
  if (options.dry_run) {
    for (size_t rank = 0; rank < spec.node_of_rank.size(); ++rank) {
      fmt::print("{} {}\n", rank, spec.nodes[spec.node_of_rank[rank]].name);
    }
    return 0;
  }
  for (const std::string& path : options.reports) check_writable(path);
  const Snapshot snapshot = Job(spec).run();
  const Verdict verdict = judge(snapshot);
  for (const std::string& path : options.reports) save_file(path, report_as_json(snapshot, verdict));
  return verdict.exit_status;
}

int run(std::span<char*> arguments) {
  fill_closed_streams();
  if (arguments.size() == 1 && std::string_view(arguments[0]) == kAgentOption) return run_agent();
  const Options options = parse_options(arguments);
  if (!options.help && !options.version) return run_job(options);
  fmt::print("{}", options.help ? help_text() : fmt::format("minirun (minimpi) {}\n", kVersion));
  return 0;
}

}  // namespace
}  // namespace minimpi

int main(int argc, char** argv) {
  try {
    return minimpi::run({argv + 1, argv + argc});
  } catch (const minimpi::UsageError& error) {
    std::fprintf(stderr, "minirun: %s\n", error.what());
    return minimpi::kUsageStatus;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "minirun: %s\n", minimpi::printable(error.what()).c_str());
    return minimpi::kFaultStatus;
  }
}
