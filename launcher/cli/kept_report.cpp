#include "launcher/cli/kept_report.hpp"

#include <fcntl.h>

#include "diagnosis/policy/diagnose.hpp"
#include "diagnosis/report/json.hpp"
#include "launcher/cli/saving.hpp"
#include "launcher/head/files.hpp"
#include "launcher/watch/watcher.hpp"

namespace minimpi {
namespace {

// A script that fails in a loop must not fill the folder.
constexpr int kMostForOneJob = 20;

// Everyone may write to the folder, so a file that is there, or a link, is never opened.
bool create_for_owner(const std::string& path) {
  return !!Fd(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kForOwner));
}

}  // namespace

// 4242.json, and then 4242-2.json for the job's next command.
void KeptReport::claim_name(const Snapshot& job) {
  for (int number = 1; number <= kMostForOneJob && file_.empty(); ++number) {
    const std::string path =
        folder_ / (name_for_files(job) + (number > 1 ? fmt::format("-{}", number) : "") + ".json");
    if (create_for_owner(path)) file_ = path;
  }
}

void KeptReport::keep(const Options& options, const Snapshot& job) {
  const std::vector<Finding> findings = diagnose(job);
  // The error that is on file says why the job had to be cancelled.
  if (had_error_ && has_error(findings) && findings[0].code == "slurm-ended") return;
  had_error_ |= has_error(findings);
  had_finding_ |= has_warning_or_error(findings);
  const bool is_first = file_.empty();
  std::string draft;
  try {
    // First, since it takes the longest, and a file that we are killed over would stay.
    const Snapshot saved = fit_to_share(options, job);
    const std::string report = report_as_json(saved, judge(saved));
    claim_name(job);
    if (file_.empty()) return;
    draft = fmt::format("{}.{:x}", file_, random_number());
    if (!create_for_owner(draft)) fail("open", errno, draft);
    save_file(draft, report);
    checked(rename(draft.c_str(), file_.c_str()), "rename");
  } catch (const std::exception&) {
    unlink(draft.c_str());
    if (is_first) unlink(std::exchange(file_, "").c_str());
  }
}

void KeptReport::finish(const Options& options, const Snapshot& job) {
  const bool has_succeeded = job.launcher_exit && !job.launcher_has_failed() && job.signal == 0;
  // It has its stacks, and we may be killed at any moment.
  if (job.signal != 0 && job.nears_time_limit() && !file_.empty()) return;
  if (has_something_to_say(job) || (job.nears_time_limit() && !has_succeeded && !had_finding_)) {
    keep(options, job);
  } else if (has_succeeded && !had_finding_ && !file_.empty()) {
    unlink(file_.c_str());
  }
}

}  // namespace minimpi
