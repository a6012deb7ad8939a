// One conclusion about a job, and how it reads on a terminal.
#pragma once

#include <string>
#include <vector>

#include "common/fields.hpp"

namespace minimpi {

MINIMPI_ENUM(Severity, error, warning, note)

// How a finding is known. certain: the thing itself was seen. deduced: from a record that may have
// gaps. suspected: from time, or from likeness.
MINIMPI_ENUM(Grounds, certain, deduced, suspected)

struct Variable {
  std::string name;
  std::string value;
  MINIMPI_FIELDS(name, value)

  bool operator==(const Variable&) const = default;
};

// A fix that a script can apply.
struct Remedy {
  std::vector<Variable> set;
  std::vector<std::string> unset;
  std::vector<std::string> unlink;  // libraries of the program's
  std::vector<std::string> raise;   // resource limits, from soft to hard
  bool verified = false;            // a trial fails without it, and passes with it
  // Options of the launcher's, each with its values.
  std::vector<std::string> leave_out;
  std::vector<std::string> add;
  MINIMPI_FIELDS(set, unset, unlink, raise, verified, leave_out, add)
};

struct Finding {
  std::string code;
  Severity severity = Severity::error;
  Grounds grounds = Grounds::certain;
  std::vector<std::string> hosts;  // only the accused, by their hostfile names
  std::vector<int> ranks;
  std::string summary;
  std::vector<std::string> evidence;  // what was seen, never what is guessed
  std::string fix;
  std::string stuck;  // who is held up by it, in one line
  std::string tried;  // what trials have shown
  std::optional<Remedy> remedy;
  std::string stop;              // when it stops the job, unless that is at once or never
  bool only_on_request = false;  // --verbose and reports show it
  std::string once_for;          // a place in the program, for which it is told only once
  MINIMPI_FIELDS(code, severity, grounds, hosts, ranks, summary, evidence, fix, stuck, tried,
                 remedy, stop)
};

std::string format_finding(const Finding& finding, size_t most_evidence = 20);
// Colours the findings' headings in `text`, if `fd` is a terminal and NO_COLOR does not forbid it.
std::string coloured_for(int fd, std::string text);
// On standard error.
void print_finding(const Finding& finding);

}  // namespace minimpi
