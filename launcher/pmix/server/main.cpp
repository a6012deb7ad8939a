// minimpi-pmix: a node's PMIx server, which an agent starts when a rank first calls for one.
// It is a program of its own because libpmix runs threads, while the agent forks; and so that a
// node without libpmix loses nothing else.
#include <fmt/format.h>

#include <csignal>
#include <filesystem>

#include "common/channel.hpp"
#include "common/environment.hpp"
#include "common/failure.hpp"
#include "common/text.hpp"
#include "launcher/pmix/server/job_info.hpp"
#include "launcher/pmix/server/upcalls.hpp"

namespace minimpi {
namespace {

void configure_libpmix() {
  // An enclosing launcher's, which would make this server its client.
  unset_variables(
      [](auto name) { return name.starts_with("PMIX_") && name != "PMIX_INSTALL_PREFIX"; });
#ifdef MINIMPI_BUNDLED_PMIX
  // For its plug-ins and its messages.
  const auto bundle = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "bundled";
  setenv("PMIX_PKGLIBDIR", (bundle / "lib/pmix").c_str(), 1);
  setenv("PMIX_PKGDATADIR", (bundle / "share/pmix").c_str(), 1);
#endif
  // The agent is to hear of every fence, even in a job of one node.
  setenv("PMIX_MCA_pmix_server_fence_localonly_opt", "0", 1);
  // The one store that the clients of every release can read.
  setenv("PMIX_MCA_gds", "hash", 1);
  setenv("PMIX_MCA_psec", "native", 1);
  // libpmix would take seconds to explore a large machine, and ranks explore it for themselves.
  setenv("HWLOC_SYNTHETIC", "pu:1", 1);
  setenv("HWLOC_PLUGINS_PATH", "", 1);
}

// Nothing once the agent has gone.
template <class Message>
std::optional<Message> receive(Channel& agent) {
  while (true) {
    if (auto message = agent.next<Message>()) return message;
    wait_for(agent.input(), POLLIN, kForever);
    if (!agent.fill()) return std::nullopt;
  }
}

void serve() {
  Channel agent{Fd(STDIN_FILENO)};
  const auto job = receive<PmixJob>(agent);
  if (!job) throw UsageError("this program is for minirun's own use");
  configure_libpmix();
  agent.send_now(PmixReady{start_serving(*job)});
  while (auto answer = receive<PmixRelease>(agent)) release(std::move(*answer));
}

}  // namespace
}  // namespace minimpi

// _exit, since libpmix's thread is still running.
int main() {
  // libpmix may answer a rank that has just died.
  std::signal(SIGPIPE, SIG_IGN);
  try {
    minimpi::serve();
    _exit(0);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    _exit(minimpi::kFaultStatus);
  }
}
