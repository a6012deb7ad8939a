#include "launcher/cli/saving.hpp"

#include "common/text.hpp"
#include "launcher/report/files.hpp"
#include "launcher/report/html.hpp"
#include "launcher/report/json.hpp"

namespace minimpi {

void check_reports(const Options& options) {
  if (options.anonymize && options.reports.empty() && options.subcommand != Subcommand::explain) {
    throw UsageError("--anonymize applies to saved reports; add --report FILE");
  }
  for (const std::string& path : options.reports) check_writable(path);
}

void save_reports(const Options& options, const Snapshot& snapshot) {
  for (const std::string& path : options.reports) {
    const auto render = lower_case(path).ends_with(".html") ? report_as_html : report_as_json;
    save_file(path, render(snapshot, judge(snapshot)));
  }
}

}  // namespace minimpi
