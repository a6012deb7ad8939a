#include "launcher/cli/options.hpp"

#include <fmt/core.h>
#include <getopt.h>

#include <deque>

#include "common/failure.hpp"
#include "common/text.hpp"
#include "launcher/cli/option_table.hpp"

namespace minimpi {
namespace {

// Any other would have to change the job, which miniwatch does not start.
constexpr std::string_view kWatchOptions =
    "hostfile f machinefile hosts host H keep-going report anonymize timeout init-timeout "
    "link-timeout "
    "kill-delay record trials stage launcher ssh verbose v help h version V";

// The two tables, as getopt wants them.
class Parser {
 public:
  explicit Parser(std::string_view command) : command_(command) {
    for (const Option& own : all_options()) {
      for (const std::string_view name : split(own.names)) add(name, !own.value.empty(), own.apply);
    }
    if (is_for_watching()) {
      add("keep-going", false, [](Given& given) { given.options.keep_going = true; });
    }
    for (const Setting& setting : all_settings()) {
      add(setting.option, !setting.values.empty(), [&setting](Given& given) {
        setting.apply(given.options.settings, setting.values.empty() ? "on" : given.value,
                      given.spelling);
      });
    }
    table_.push_back({});
  }

  void parse_section(std::span<char*> words, Options& options) {
    Section& section = options.sections.emplace_back();
    argv_ = {nullptr};
    argv_.insert(argv_.end(), words.begin(), words.end());
    optind = 0;
    for (;;) {
      while (parse_option(options, section)) {
      }
      if (optind >= std::ssize(argv_) || is_for_watching()) break;
      // Only a program has arguments of its own, so other commands' options may follow their
      // subject.
      if (options.subcommand == Subcommand::explain || options.subcommand == Subcommand::attach) {
        section.arguments.emplace_back(argv_[optind++]);
      } else if (!is_assignment(argv_[optind])) {
        break;
      } else if (options.sections.size() == 1) {
        export_to_all(options, argv_[optind++]);
      } else {
        section.environment.emplace_back(argv_[optind++]);
      }
    }
    section.arguments.insert(section.arguments.end(), argv_.begin() + optind, argv_.end());
  }

 private:
  [[nodiscard]] bool is_for_watching() const { return command_ == "miniwatch"; }

  void add(std::string_view name, bool takes_value, std::function<void(Given&)> apply) {
    if (is_for_watching() && std::ranges::count(split(kWatchOptions), name) == 0) return;
    table_.push_back(
        {names_.emplace_back(name).c_str(), takes_value ? required_argument : no_argument});
    actions_.push_back(std::move(apply));
  }

  bool parse_option(Options& options, Section& section) {
    const int position = std::max(optind, 1);
    int index = 0;
    const int result =
        getopt_long_only(static_cast<int>(argv_.size()), argv_.data(), "+:", table_.data(), &index);
    if (result == -1) return false;
    const std::string spelling = printable(split_once(argv_[position], '=').first);
    if (result == ':') throw UsageError(spelling + " needs a value");
    // No abbreviations: one that works today would become ambiguous with tomorrow's option.
    if (result != 0 || !spelling.ends_with("-" + names_[index])) {
      throw UsageError(
          fmt::format("{} is not an option; see {} --help", printable(argv_[position]), command_));
    }
    Given given{options, section, spelling, optarg != nullptr ? optarg : "", [&]() -> std::string {
                  if (optind >= std::ssize(argv_)) {
                    throw UsageError(spelling + " needs a name and a value");
                  }
                  return argv_[optind++];
                }};
    actions_[index](given);
    return true;
  }

  std::string_view command_;
  std::deque<std::string> names_;
  std::vector<option> table_;
  std::vector<std::function<void(Given&)>> actions_;
  std::vector<char*> argv_;
};

}  // namespace

Options parse_watch_options(std::span<char*> arguments) {
  Options options{.settings = settings_from_environment()};
  Parser("miniwatch").parse_section(arguments, options);
  return options;
}

Options parse_options(std::span<char*> arguments) {
  Options options{.settings = settings_from_environment()};
  options.subcommand =
      enum_named<Subcommand>(arguments.empty() ? "" : arguments.front()).value_or(Subcommand::run);
  if (options.subcommand != Subcommand::run) {
    arguments = arguments.subspan(1);
  }
  Parser parser("minirun");
  for (auto start = arguments.begin();;) {
    const auto end = std::find(start, arguments.end(), std::string_view(":"));
    parser.parse_section({start, end}, options);
    if (end == arguments.end()) return options;
    start = end + 1;
  }
}

}  // namespace minimpi
