#include "launcher/watch/command_watcher.hpp"

#include <fmt/format.h>

#include <csignal>

#include "common/watched_job.h"
#include "diagnosis/model/launcher_table.hpp"
#include "diagnosis/policy/diagnose.hpp"
#include "launcher/agent/procfs.hpp"
#include "launcher/watch/introductions.hpp"
#include "launcher/watch/other_jobs.hpp"

namespace minimpi {
namespace {

struct StartedLaunch {
  PreparedLaunch prepared;
  Seconds began_at = 0;
  Seconds kill_at = kForever;  // once it has been told to end
  bool is_handed_over = false;
  bool has_succeeded = false;
  bool has_own_job = false;
};

int pid_in(const JobKey& job) { return parse_number<int>(job.launch).value_or(0); }

// Its --jobid, or else nothing, if it is an srun that is outside any allocation.
std::optional<std::string> job_asked_for_by(const PreparedLaunch& launch) {
  const bool is_srun = base_name(launch.call.words[0]) == "srun";
  if (!is_srun || value_in(launch.call.environment, "SLURM_JOB_ID")) return std::nullopt;
  const ParsedLine line = parse_line(launch.call.words);
  const LauncherOption* given = line.find("jobid");
  return given != nullptr ? given->value : "";
}

Seconds timeout_given_to(const LauncherCall& call) {
  const ParsedLine line = parse_line(call.words);
  std::optional<std::string> text;
  for (const char* name : kLauncherTimeoutVariables) {
    if (const auto value = value_in(call.environment, name)) text = *value;
  }
  if (const LauncherOption* option = line.find(kLauncherTimeoutOption)) text = option->value;
  return parse_number<int>(text.value_or("")).value_or(0);
}

// It follows the command's job itself, for as long as there is only one.
class CommandWatcher final : public Watcher {
 public:
  explicit CommandWatcher(CommandToWatch command)
      : Watcher(std::move(command.spec), command.start, std::move(command.launcher_exit)),
        start_(std::move(command.start)),
        command_pid_(command.pid),
        keep_(std::move(command.keep)),
        hosts_(std::move(command.hosts), spec_.nodes, snapshot_, supervisor_.cluster),
        introductions_(
            std::move(command.introductions), start_.sought.at(0), supervisor_.workers,
            {.on_launch = [this](int pid, PreparedLaunch launch) { add(pid, std::move(launch)); },
             .on_login = [this](LauncherLogin login) { hosts_.note(std::move(login)); },
             .on_success =
                 [this](int pid) {
                   if (launches_.contains(pid)) launches_[pid].has_succeeded = true;
                 }}),
        others_(supervisor_.workers,
                {.say = [this](std::string text) { say(std::move(text)); },
                 .keep = keep_,
                 .on_end = [this](const JobKey& job,
                                  const Watched& watched) { on_end_of(job, watched); }}) {
    if (command.launch) add(0, std::move(*command.launch));
  }

  Watched watch() {
    Watched watched = run();
    if (!others_.troubled || has_something_to_say(watched.snapshot)) return watched;
    // A report has room for one job.
    others_.troubled->signal = watched.snapshot.signal;
    return {std::move(*others_.troubled), watched.must_stop};
  }

 private:
  void add(int pid, PreparedLaunch launch) {
    launches_[pid] = {std::move(launch), snapshot_.elapsed};
    latest_ = pid;
    if (const auto id = job_asked_for_by(launches_[pid].prepared)) {
      launches_[pid].has_own_job = true;
      const JobKey key{std::to_string(pid)};
      membership_.leave_to_another(key);
      auto [spec, start] = plan_watcher_of(key);
      start.launch.has_company = false;
      others_.watch_job_of(pid != 0 ? pid : command_pid_, *id, key, std::move(spec),
                           std::move(start));
    }
    update_launches();
  }

  void keep() override { keep_(snapshot_); }

  void before_turn() override {
    Watcher::before_turn();
    hosts_.update();
    introductions_.watch(supervisor_.loop);
  }

  void on_message(int node, FromAgent& message) override {
    if (auto* found = std::get_if<Found>(&message)) {
      for (LauncherLogin& login : found->logins) hosts_.note(std::move(login));
    }
    Watcher::on_message(node, message);
  }

  void amend(Actions& actions) override {
    // Only the watcher that the job is about to get may stop it, and it alone.
    if (actions.fatal && snapshot_.launch.has_company && !snapshot_.ranks.empty()) actions = {};
    if (must_stop_) actions.stop = actions.fatal = true;
  }

  void on_decision(const std::vector<Finding>& findings, const Actions& actions) override {
    Watcher::on_decision(findings, actions);
    if (actions.stop || snapshot_.stopping) return;
    update_launches();
    while (const auto job = others_.has_room() ? membership_.hand_over() : std::nullopt) {
      hand_over(*job);
    }
    note_whether_settled();
  }

  void before_last_look() override {
    introductions_.drain();
    note_whether_settled();
    hosts_.update();
    if (snapshot_.signal != 0) others_.pass_on(snapshot_.signal);
    if (snapshot_.signal != 0 || snapshot_.launcher_has_failed()) {
      supervisor_.run_until([&] { return others_.empty(); }, kTimeToInspect + kNewsDelay);
    }
  }

  // A pid is trusted only while it is of a process that miniwatch's command has started.
  static bool is_alive(int pid) {
    const auto process = pid != 0 ? describe_process(pid) : std::nullopt;
    return process && process->state != "Z" && descends_from(pid, getppid());
  }

  void update_launches() {
    std::erase_if(launches_,
                  [&](const auto& each) { return each.first != latest_ && !is_alive(each.first); });
    for (const auto& [pid, launch] : launches_) {
      if (snapshot_.elapsed >= launch.kill_at && is_alive(pid)) {
        for (const pid_t each : family_of(pid)) kill(each, SIGKILL);
      }
    }
    const auto has_job = [](const auto& each) {
      return !each.second.prepared.kind.empty() && is_alive(each.first);
    };
    const bool has_company = std::ranges::count_if(launches_, has_job) > 1;
    snapshot_.launch.has_company = has_company;
    if (has_company && !snapshot_.ranks.empty()) membership_.let_go();

    const std::optional<JobKey> followed = membership_.followed();
    const int pid = followed && launches_.contains(pid_in(*followed)) ? pid_in(*followed) : latest_;
    if (!launches_.contains(pid) || std::exchange(current_, pid) == pid) return;
    if (!followed || pid_in(*followed) != pid) membership_.let_go();
    describe(pid, spec_, snapshot_.launch);
    snapshot_.launch.began_at = launches_.at(pid).began_at;
    for (NodeRecord& node : snapshot_.nodes) {
      node.has_tasks = node.tasks > 0 && followed;
      node.program_order = OrderState::none;
      node.program_check = {};
    }
  }

  // A script goes on after its launcher, may fail for other reasons, and may clear up first.
  void note_whether_settled() {
    if (!launches_.contains(current_)) return;
    const StartedLaunch& launch = launches_.at(current_);
    const auto is_gone = [](const std::string& file) { return access(file.c_str(), F_OK) != 0; };
    const bool is_over = current_ != 0 && !is_alive(current_);
    snapshot_.launch.is_settled =
        launch.is_handed_over ||
        (is_over && (launch.has_succeeded || !snapshot_.launcher_has_failed() ||
                     std::ranges::any_of(launch.prepared.files, is_gone)));
  }

  void describe(int pid, JobSpec& spec, WatchedLaunch& record) const {
    const PreparedLaunch& launch = launches_.at(pid).prepared;
    spec.launcher = launch.call;
    spec.program_check = launch.program;
    record.launcher = base_name(launch.call.words[0]);
    record.kind = launch.kind;
    record.program = launch.program.program;
    record.pid = pid;
    record.timeout = timeout_given_to(launch.call);
    record.has_own_job = launches_.at(pid).has_own_job;
  }

  std::pair<JobSpec, Snapshot> plan_watcher_of(const JobKey& key) {
    JobSpec spec = spec_;
    Snapshot start = start_;
    start.launch = {.is_spawned = !key.spawn.empty(),
                    .has_company = true,
                    .is_unasked = start_.launch.is_unasked};
    spec.launcher.reset();
    spec.settings.timeout = start.settings.timeout = 0;
    if (const auto launch = launches_.find(pid_in(key)); launch != launches_.end()) {
      describe(launch->first, spec, start.launch);
      launch->second.is_handed_over |= key.spawn.empty();
    }
    if (!key.launch.empty()) {
      start.sought.push_back(fmt::format("{}={}", LAUNCH_VARIABLE, key.launch));
    }
    return {std::move(spec), std::move(start)};
  }

  void hand_over(const OtherJob& job) {
    auto [spec, start] = plan_watcher_of(job.key);
    // Those that have spawned it, and any ranks that are late, may be anywhere.
    if (job.key.spawn.empty() && std::ssize(job.ranks) == job.size) {
      spec.nodes.clear();
      for (const int node : job.nodes) spec.nodes.push_back(spec_.nodes[node]);
    }
    others_.watch(job.key, std::move(spec), std::move(start));
  }

  void on_end_of(const JobKey& job, const Watched& watched) {
    // Its launcher may go on to another program.
    if (!watched.must_stop && !watched.snapshot.ranks.empty() &&
        !watched.snapshot.launch.has_own_job) {
      membership_.take_back(job);
    }
    if (!watched.must_stop) return;
    const int pid = pid_in(job);
    must_stop_ |= pid == 0;
    if (!launches_.contains(pid) || !is_alive(pid)) return;
    kill(pid, SIGTERM);
    launches_[pid].kill_at = snapshot_.elapsed + snapshot_.settings.kill_delay;
    say(fmt::format("miniwatch: stopping that job alone, by its launcher (pid {})\n", pid));
  }

  const Snapshot start_;
  pid_t command_pid_;
  std::function<void(const Snapshot&)> keep_;
  WatchedHosts hosts_;
  Introductions introductions_;
  OtherJobs others_;
  std::map<int, StartedLaunch> launches_;  // by pid
  int latest_ = -1;
  int current_ = -1;  // the one that the snapshot is of
  bool must_stop_ = false;
};

}  // namespace

Watched watch_command(CommandToWatch command) { return CommandWatcher(std::move(command)).watch(); }

}  // namespace minimpi
