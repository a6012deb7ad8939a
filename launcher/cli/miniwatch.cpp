#include "launcher/cli/miniwatch.hpp"

#include <csignal>

#include "common/environment.hpp"
#include "common/machine.hpp"
#include "common/mapping.hpp"
#include "common/text.hpp"
#include "common/watched_job.h"
#include "diagnosis/model/steering_variables.hpp"
#include "launcher/cli/help.hpp"
#include "launcher/cli/job_request.hpp"
#include "launcher/cli/saving.hpp"
#include "launcher/cli/site_wrapper.hpp"
#include "launcher/cli/trying.hpp"
#include "launcher/head/files.hpp"
#include "launcher/head/login.hpp"
#include "launcher/head/slurm.hpp"
#include "launcher/hosts/allocation.hpp"
#include "launcher/watch/command_watcher.hpp"
#include "launcher/watch/introductions.hpp"
#include "launcher/watch/parent.hpp"

namespace minimpi {
namespace {

KnownHosts hosts_to_watch(const Options& options, std::vector<HostEntry> entries) {
  const CommandWords& command = options.sections[0].arguments;
  // Such an srun's hosts are not ours to log in to, until Slurm has given them to it.
  const bool has_no_nodes_yet = base_name(command[launcher_in(command)]) == "srun" &&
                                variable_or_empty("SLURM_JOB_ID").empty();
  if (has_no_nodes_yet) entries.clear();
  const bool were_given = !entries.empty();
  if (entries.empty() && !has_no_nodes_yet) entries = hosts_named_in(command);
  if (entries.empty()) entries = allocated_hosts();
  // The launcher itself runs here, and the others may have to call it back.
  const std::string here(split_once(lower_case(own_hostname()), '.').first);
  const auto is_here = [&](const Host& host) {
    return host.name == "localhost" || split_once(host.name, '.').first == here;
  };
  KnownHosts known{.runs_ranks_here = std::ranges::any_of(entries, is_here, &HostEntry::host)};
  if (!known.runs_ranks_here) entries.push_back({{here, here}});

  std::vector<Host> hosts = hosts_for_agents(options.settings, entries);
  const bool avoids_srun = options.settings.launcher == LoginMethod::automatic &&
                           std::ranges::any_of(hosts, &Host::by_slurm) &&
                           !slurm_steps_can_overlap();
  for (Host& host : hosts) {
    (were_given || host.by_slurm || is_here(host) ? known.certain : known.hinted).push_back(host);
    if (avoids_srun && host.by_slurm) known.certain.back().by_slurm = false;
  }
  return known;
}

JobSpec plan_watch(const Options& options) {
  JobSpec spec = plan_agents(options.settings);
  spec.try_beside = [&options](JobSpec own, const Snapshot& job) {
    return try_as_launched(std::move(own), options.sections[0].arguments, job);
  };
  return spec;
}

// A report that cannot be saved must not change how the job ends.
void save_or_complain(const Options& options, const Snapshot& snapshot) {
  try {
    save_reports(options, snapshot);
  } catch (const std::exception& error) {
    fmt::print(stderr, "miniwatch: {}\n", printable(error.what()));
  }
}

void try_after_failure(const Options& options, const Fd& record) {
  const std::string saved =
      read_file(fmt::format("/proc/self/fd/{}", record.get()), SIZE_MAX).value_or("");
  if (saved.empty()) return;
  auto watched = decode<Watched>(saved);
  const auto run_trials = [&] {
    JobSpec spec = plan_agents(options.settings);
    spec.nodes = watched.nodes;
    spec.launcher = watched.launcher;
    return try_as_launched(std::move(spec), options.sections[0].arguments, watched.snapshot);
  };
  if (follow_with_trials(watched.snapshot, run_trials)) save_or_complain(options, watched.snapshot);
}

}  // namespace

Miniwatch::Miniwatch(Options options, std::optional<KeptReport> kept)
    : options_(std::move(options)),
      kept_(std::move(kept)),
      given_hosts_(hosts_given_in(options_.sections[0])),
      marker_(fmt::format("{}={:x}", WATCH_VARIABLE, random_number())),
      // A node that has to be sent the watcher lacks the recorder too, and its loader would
      // complain.
      launch_(prepare_launch(options_.sections[0].arguments, marker_, 0,
                             options_.settings.record && !options_.settings.stage)),
      record_(make_memory_file("minimpi-snapshot")),
      listener_(listen_for_introductions(marker_)) {}

int Miniwatch::run() {
  return run_watched(
      {.line = launch_.words,
       .environment = launch_.environment,
       .listener = std::move(listener_),
       .kill_delay = options_.settings.kill_delay,
       .waits_for_watcher = kept_ || !options_.reports.empty() || options_.settings.verbose,
       .takes_launcher_along = options_.is_site_wrapper,
       .watcher = std::bind_front(&Miniwatch::watch, this),
       .after_failure = [&] { try_after_failure(options_, record_); }});
}

bool Miniwatch::watch(pid_t launcher, Fd launcher_exit, Fd listener) {
  // A write past ulimit -f then only fails.
  std::signal(SIGXFSZ, SIG_IGN);
  const CommandWords& command = options_.sections[0].arguments;
  // Apart, since GCC 12 destroys a nested aggregate twice if a later initializer throws.
  const KnownHosts hosts = hosts_to_watch(options_, given_hosts_);
  const std::string job_id = batch_job_id();
  const auto keep = [this](const Snapshot& job) {
    if (kept_) kept_->keep(options_, job);
  };
  const Watched watched =
      watch_command({.spec = plan_watch(options_),
                     .start = {.mode = Mode::watch,
                               .variables = steering_variables(variables_of_this_process()),
                               .settings = options_.settings,
                               .programs = {{command}},
                               .job_id = job_id,
                               .sought = {marker_},
                               .launch = {.is_unasked = options_.is_site_wrapper}},
                     .hosts = hosts,
                     .launch = names_a_launcher(command[0]) ? std::optional(launch_) : std::nullopt,
                     .introductions = std::move(listener),
                     .launcher_exit = std::move(launcher_exit),
                     .pid = launcher,
                     .keep = keep});
  if (kept_) kept_->finish(options_, watched.snapshot);
  save_or_complain(options_, watched.snapshot);
  if (watched.snapshot.stopping && !watched.nodes.empty()) {
    write_all(record_.get(), encode(watched));
  }
  return watched.must_stop;
}

int run_miniwatch(std::span<char*> arguments) {
  const Options options = parse_watch_options(arguments);
  if (options.help || options.version) {
    print_output(options.help ? help_text(Tool::miniwatch)
                              : fmt::format("miniwatch (minimpi) {}\n", kVersion));
    return 0;
  }
  if (options.sections[0].arguments.empty()) {
    throw UsageError("no command is given; see miniwatch --help");
  }
  check_reports(options);
  // It is watched once, though the site's wrappers are on PATH too.
  take_wrappers_off_path();
  return Miniwatch(options, std::nullopt).run();
}

}  // namespace minimpi
