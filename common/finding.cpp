#include "common/finding.hpp"

#include <fmt/core.h>

#include "common/text.hpp"

namespace minimpi {

std::string format_finding(const Finding& finding, size_t most_evidence) {
  std::string text = fmt::format("{}[{}]: {}\n", name_of(finding.severity), printable(finding.code),
                                 printable(finding.summary));
  const auto add = [&](std::string_view label, std::string_view line) {
    if (!line.empty()) text += fmt::format("  {:<8}{}\n", label, printable(line, 600));
  };
  add("stuck", finding.stuck);
  const size_t count = finding.evidence.size();
  const size_t shown = count > most_evidence ? most_evidence - 1 : count;
  for (size_t i = 0; i < shown; ++i) add(i == 0 ? "seen" : "", finding.evidence[i]);
  if (shown < count) add("", fmt::format("({} more lines in --report FILE.json)", count - shown));
  add("fix", finding.fix);
  return text;
}

}  // namespace minimpi
