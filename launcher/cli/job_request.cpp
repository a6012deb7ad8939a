#include "launcher/cli/job_request.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "common/fd.hpp"
#include "common/text.hpp"
#include "launcher/hosts/hostfile.hpp"
#include "launcher/hosts/placement.hpp"

namespace minimpi {
namespace {

// These describe this machine or this login, or belong to an enclosing launcher.
bool stays_here(std::string_view name) {
  constexpr std::array<std::string_view, 5> kNames{"HOSTNAME", "DISPLAY", "KRB5CCNAME", "SHLVL",
                                                   "_"};
  constexpr std::array<std::string_view, 6> kPrefixes{"SSH_",  "XDG_RUNTIME_", "XDG_SESSION_",
                                                      "DBUS_", "PMI_",         "PMIX_"};
  return std::ranges::count(kNames, name) > 0 ||
         std::ranges::any_of(kPrefixes,
                             [&](std::string_view prefix) { return name.starts_with(prefix); });
}

std::vector<std::string> own_environment() {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!stays_here(split_once(*entry, '=').first)) variables.emplace_back(*entry);
  }
  return variables;
}

// As the shell spells it, since a path through an automounter may resolve differently elsewhere.
std::filesystem::path working_directory() {
  const Owned<char, std::free> path(get_current_dir_name());
  if (!path) throw UsageError("cannot tell the working directory: " + error_text(errno));
  return path.get();
}

std::vector<HostEntry> hosts_of(const Section& section) {
  if (section.hostfile && section.hosts) {
    throw UsageError("give either -hostfile or -hosts, not both");
  }
  if (section.hostfile) return read_hostfile(*section.hostfile);
  return parse_hosts(section.hosts.value_or("localhost"), "-hosts");
}

}  // namespace

JobSpec plan_job(const Options& options) {
  JobSpec job{
      .settings = options.settings, .label_output = options.label_output, .trace = options.trace};
  if (options.forward_environment) job.inherited_environment = own_environment();
  job.environment = options.environment;

  Placement placement;
  const Section& first = options.sections.front();
  for (const Section& section : options.sections) {
    const bool needs_program =
        options.subcommand == Subcommand::run && !(options.dry_run && options.sections.size() == 1);
    if (section.arguments.empty() && needs_program) {
      throw UsageError("no program is given; see minirun --help");
    }
    const bool names_hosts = section.hostfile || section.hosts;
    if (names_hosts || &section == &first) placement.use(hosts_of(section), options.per_node);
    // Programs that share a list of hosts cannot each fill it.
    const bool fills = options.sections.size() == 1 || (names_hosts && &section != &first);
    const int ranks = placement.add_ranks(section.ranks || fills ? section.ranks : 1);
    const auto directory = section.directory ? section.directory : first.directory;
    job.programs.push_back({section.arguments, section.environment,
                            directory ? working_directory() / *directory : working_directory(),
                            ranks});
  }
  job.nodes = placement.nodes();
  job.node_of_rank = placement.node_of_rank();
  return job;
}

}  // namespace minimpi
