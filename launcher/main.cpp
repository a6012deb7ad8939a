#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "common/text.hpp"
#include "launcher/agent/agent.hpp"
#include "launcher/cli/commands.hpp"
#include "launcher/control/messages.hpp"

namespace minimpi {
namespace {

// A closed standard stream's number would otherwise be given to one of our pipes.
void fill_closed_streams() {
  int null = 0;
  while ((null = open("/dev/null", O_RDWR)) >= 0 && null <= STDERR_FILENO) {
  }
  close(null);
}

int run(std::span<char*> arguments) {
  fill_closed_streams();
  if (arguments.size() == 1 && std::string_view(arguments[0]) == kAgentOption) return run_agent();
  const Options options = parse_options(arguments);
  if (options.help || options.version) {
    fmt::print("{}", options.help ? help_text() : fmt::format("minirun (minimpi) {}\n", kVersion));
    return 0;
  }
  return run_command(options);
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
