#include "launcher/cli/option_table.hpp"

#include <fmt/core.h>

#include <cmath>
#include "common/failure.hpp"
#include "common/text.hpp"
#include "launcher/hosts/host.hpp"

namespace minimpi {
namespace {

[[noreturn]] void refuse(const Given& given, std::string_view wanted) {
  throw UsageError(fmt::format("{} cannot be '{}'; it takes {}", given.spelling,
                               printable(given.value), wanted));
}

int count(const Given& given) {
  const int number = parse_number<int>(given.value).value_or(0);
  if (number < 1 || number > kMostRanks) {
    refuse(given, fmt::format("a count from 1 to {}", kMostRanks));
  }
  return number;
}

// "NAME VALUE" or "NAME=VALUE".
std::string assignment(const Given& given) {
  if (!is_assignment(given.value + "=")) refuse(given, "a variable's name, and then its value");
  return contains(given.value, "=") ? given.value : given.value + "=" + given.next_word();
}

void forward_variable(const Given& given, const std::string& word) {
  if (!is_assignment(word + "=")) refuse(given, "a variable's name");
  if (contains(word, "=")) return export_to_all(given.options, word);
  if (const char* value = std::getenv(word.c_str())) {
    export_to_all(given.options, word + "=" + value);
  }
}

void add_hosts(Given& given) {
  auto& hosts = given.section.hosts;
  hosts = hosts ? *hosts + "," + given.value : given.value;
}

void set_hostfile(Given& given) {
  if (given.section.hostfile) throw UsageError(given.spelling + " is given twice");
  given.section.hostfile = given.value;
}

void add_report(Given& given) {
  const std::string name = lower_case(given.value);
  if (!name.ends_with(".json") && !name.ends_with(".html") && name != "-") {
    refuse(given, "a file name that ends in .json or .html, or - for standard output");
  }
  given.options.reports.push_back(given.value);
}

// Bits and bytes differ only in a letter's case, so the unit must be given.
void set_min_bandwidth(Given& given) {
  const std::string_view text = given.value;
  const size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const double number = parse_number<double>(text.substr(0, digits)).value_or(0);
  const std::string unit = replace_all(std::string(trim(text.substr(digits))), "/s", "");
  const size_t power =
      unit.empty() ? std::string::npos : std::string_view("kmg").find(lower_case(unit)[0]);
  const std::string of = unit.substr(unit.empty() ? 0 : 1);
  const bool in_bits = of == "b" || of == "bps" || lower_case(of) == "bit";
  if (number <= 0 || power == std::string::npos || (!in_bits && of != "B")) {
    refuse(given, "a rate with its unit, such as 900MB/s or 25Gb/s");
  }
  given.options.min_bandwidth = number * std::pow(1000, power + 1) / (in_bits ? 8 : 1);
}

template <bool Options::*Flag, bool Value = true>
void set(Given& given) {
  given.options.*Flag = Value;
}

void as_setting(Given& given, std::string_view variable) {
  apply_variable(given.options.settings, fmt::format("{}={}", variable, given.value));
}

constexpr Option kOptions[] = {
    {"np n", "N", "how many ranks; default: one per slot",
     [](Given& given) { given.section.ranks = count(given); }},
    {"hostfile f machinefile", "FILE", "the hosts, in any MPI's dialect", set_hostfile},
    {"hosts host H", "LIST", "the hosts, such as node1:2,node[2-4]:2", add_hosts},
    {"ppn npernode N", "N", "ranks per node, whatever the hosts' slots",
     [](Given& given) { given.options.per_node = count(given); }},
    {"wdir wd", "DIR", "the ranks' working directory; default: this one",
     [](Given& given) { given.section.directory = given.value; }},
    {"x", "NAME[=VALUE]", "set a variable for every rank",
     [](Given& given) { forward_variable(given, given.value); }},
    {"genv", "NAME VALUE", "the same",
     [](Given& given) { export_to_all(given.options, assignment(given)); }},
    {"env", "NAME VALUE", "set a variable for this program's ranks",
     [](Given& given) { given.section.environment.push_back(assignment(given)); }},
    {"genvlist", "NAME,...", "pass on only these of minirun's variables",
     [](Given& given) {
       given.options.forward_environment = false;
       for (const std::string_view name : split(given.value, ",")) {
         forward_variable(given, std::string(name));
       }
     }},
    {"genvnone", "", "pass on none of them", set<&Options::forward_environment, false>},
    {"l prepend-rank tag-output", "", "start each line of output with its rank",
     set<&Options::label_output>},
    {"dry-run", "", "print RANK HOST for each rank, and start nothing", set<&Options::dry_run>},
    {"report", "FILE",
     "save the findings and their evidence, as .json or .html; - is standard output", add_report},
    {"anonymize", "", "replace hosts, users, paths and addresses in saved reports",
     set<&Options::anonymize>},
    {"trace", "", "follow ranks with ptrace, for the stack of any crash", set<&Options::trace>},
    {"repeat", "N", "run N times, keep the first failure, and give the rate",
     [](Given& given) { given.options.repeat = count(given); }},
    {"mpi", "linked|minimpi|PREFIX",
     "the MPI library that the program gets; default: the one it is linked to",
     [](Given& given) {
       given.options.mpi =
           lower_case(given.value) == "linked" ? std::nullopt : std::optional(given.value);
     }},
    {"with", "PREFIX", "compare: another MPI to run on; doctor: one to run hello on",
     [](Given& given) { given.options.compare_with.push_back(given.value); }},
    {"job", "ID[.STEP]",
     "attach: a Slurm job's ranks, and no other's; default: the job that this is in",
     [](Given& given) {
       if (given.value.empty() || !std::isdigit(given.value[0]) ||
           given.value.find_first_not_of("0123456789_+.") != std::string::npos) {
         refuse(given, "a Slurm job's id, as squeue shows it");
       }
       given.options.slurm_job = given.value;
     }},
    {"good-hosts", "FILE", "doctor: write a hostfile of the nodes that passed",
     [](Given& given) { given.options.good_hosts = given.value; }},
    {"min-bandwidth", "RATE", "doctor: fail any path that carries less, such as 25Gb/s",
     set_min_bandwidth},
    {"strict", "", "doctor: warnings fail too", set<&Options::strict>},
    {"help h", "", "print this", set<&Options::help>},
    {"version V", "", "print the version", set<&Options::version>},
    {"v", "", "", [](Given& given) { given.options.settings.verbose = true; }},
    {"iface", "NAME", "", [](Given& given) { as_setting(given, "MINIMPI_INTERFACE"); }},
    {"launcher-exec", "COMMAND", "", [](Given& given) { as_setting(given, "MINIMPI_SSH"); }},
    // These ask for what minirun does anyway.
    {"genvall oversubscribe allow-run-as-root", "", "", [](Given& /*given*/) {}},
};

std::string help_line(std::string_view usage, std::string_view help) {
  return fmt::format("  {:<28}{}{}\n", usage, usage.size() > 26 ? "\n" + std::string(30, ' ') : "",
                     help);
}

}  // namespace

std::span<const Option> all_options() { return kOptions; }

bool is_assignment(std::string_view word) {
  const std::string name = lower_case(split_once(word, '=').first);
  return contains(word, "=") && !name.empty() && name[0] > '9' &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
}

void export_to_all(Options& options, const std::string& assignment) {
  apply_variable(options.settings, assignment);
  options.environment.push_back(assignment);
}

std::string help_text() {
  std::string text =
      "usage: minirun [OPTION...] [NAME=VALUE...] PROGRAM [ARGUMENT...] [: OPTION... PROGRAM...]\n"
      "       minirun doctor -hostfile FILE [OPTION...]   check nodes and paths, with no program\n"
      "       minirun compare [OPTION...] PROGRAM...      run it under each MPI, and say what is "
      "at fault\n"
      "       minirun attach -hostfile FILE NAME          explain a job that already hangs\n"
      "       minirun attach --job ID [NAME]              the same, for a job of Slurm's\n"
      "       minirun explain CODE | FILE.json            describe a finding, or judge a report "
      "again\n"
      "       minirun explain GOOD.json BAD.json          show what differs between two reports\n"
      "\nOptions take one dash or two.\n";
  for (const Option& option : kOptions) {
    if (option.help.empty()) continue;
    const std::string names = replace_all(std::string(option.names), " ", ", -");
    text += help_line(fmt::format("-{} {}", names, option.value), option.help);
  }
  text += "\nSettings are also read from the environment: --gid-index is MINIMPI_GID_INDEX.\n";
  for (const Setting& setting : all_settings()) {
    text += help_line(fmt::format("--{} {}", setting.option, setting.values), setting.help);
  }
  return text;
}

}  // namespace minimpi
