#include "launcher/cli/options.hpp"

#include <fmt/core.h>
#include <getopt.h>

#include <deque>

#include "common/failure.hpp"
#include "common/text.hpp"
#include "launcher/cli/config_file.hpp"
#include "launcher/cli/foreign_options.hpp"
#include "launcher/cli/option_table.hpp"

namespace minimpi {
namespace {

// The two tables, as getopt wants them.
class Parser {
 public:
  explicit Parser(Tool tool) : tool_(tool) {
    for (const OptionGroup& group : option_groups()) {
      for (const Option& own : group.options) add(own.names, !own.value.empty(), own.apply);
    }
    for (const Setting& setting : all_settings()) {
      add(setting.option, !setting.values.empty(), [&setting](Given& given) {
        setting.apply(given.options.settings, setting.values.empty() ? "on" : given.value,
                      given.spelling);
      });
    }
    table_.push_back({});
  }

  // A : B : C, of which A continues the last section.
  void parse_sections(std::span<char*> words, Options& options) {
    for (auto start = words.begin();; options.sections.emplace_back()) {
      const auto end = std::find(start, words.end(), std::string_view(":"));
      parse_section({start, end}, options);
      if (end == words.end()) return;
      start = end + 1;
    }
  }

  void parse_section(std::span<char*> words, Options& options) {
    Section& section = options.sections.back();
    argv_ = {nullptr};
    argv_.insert(argv_.end(), words.begin(), words.end());
    optind = 0;
    for (;;) {
      while (parse_option(options, section)) {
      }
      if (optind >= std::ssize(argv_) || tool_ == Tool::miniwatch) break;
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
  void add(std::string_view names, bool takes_value, const std::function<void(Given&)>& apply) {
    for (const std::string_view name : names_taken_by(tool_, names)) {
      table_.push_back(
          {names_.emplace_back(name).c_str(), takes_value ? required_argument : no_argument});
      actions_.push_back(apply);
    }
  }

  [[noreturn]] void refuse_unknown(std::string_view word) const {
    const std::string_view spelling = split_once(word, '=').first;
    const auto advice = advice_for_option(spelling.substr(spelling.starts_with("--") ? 2 : 1));
    if (advice && tool_ == Tool::minirun) {
      throw UsageError(fmt::format("{} is another launcher's option; {}", spelling, *advice));
    }
    throw UsageError(
        fmt::format("{} is not an option; see {} --help", printable(word), name_of(tool_)));
  }

  bool parse_option(Options& options, Section& section) {
    const int position = std::max(optind, 1);
    int index = 0;
    const int result =
        getopt_long_only(static_cast<int>(argv_.size()), argv_.data(), "+:", table_.data(), &index);
    if (result == -1) return false;
    const std::string spelling = printable(split_once(argv_[position], '=').first);
    // No abbreviations: one that works today would become ambiguous with tomorrow's option.
    const auto is_spelt = [&](const std::string& name) {
      return spelling == "-" + name || spelling == "--" + name;
    };
    if (result == '?' || std::ranges::none_of(names_, is_spelt)) refuse_unknown(argv_[position]);
    if (result == ':') throw UsageError(spelling + " needs a value");
    Given given{options, section, spelling, optarg != nullptr ? optarg : "", [&]() -> std::string {
                  if (optind >= std::ssize(argv_)) {
                    throw UsageError(spelling + " needs a name and a value");
                  }
                  return argv_[optind++];
                }};
    actions_[index](given);
    return true;
  }

  Tool tool_;
  std::deque<std::string> names_;
  std::vector<option> table_;
  std::vector<std::function<void(Given&)>> actions_;
  std::vector<char*> argv_;
};

// A line without a program has options for the next, as the command line has for the first.
void parse_config_file(Parser& parser, Options& options) {
  const std::string path = *options.config_file;
  if (options.sections.size() > 1 || !options.sections[0].arguments.empty()) {
    throw UsageError("give the programs either in -configfile or on the command line, not both");
  }
  for (ConfigLine& line : read_config_file(path)) {
    if (!options.sections.back().arguments.empty()) options.sections.emplace_back();
    std::vector<char*> words(line.words.size());
    std::ranges::transform(line.words, words.begin(),
                           [](std::string& word) { return word.data(); });
    try {
      parser.parse_sections(words, options);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}: {}", line.place, error.what()));
    }
  }
  if (options.sections.back().arguments.empty()) {
    throw UsageError(printable(path) + " does not end with a program; a line is like: -n 4 ./app");
  }
}

}  // namespace

Options parse_watch_options(std::span<char*> arguments) {
  Options options{.settings = settings_from_environment(), .sections = {{}}};
  Parser(Tool::miniwatch).parse_section(arguments, options);
  return options;
}

Options parse_options(std::span<char*> arguments) {
  Options options{.settings = settings_from_environment(), .sections = {{}}};
  options.subcommand =
      enum_named<Subcommand>(arguments.empty() ? "" : arguments.front()).value_or(Subcommand::run);
  if (options.subcommand != Subcommand::run) {
    arguments = arguments.subspan(1);
  }
  Parser parser(Tool::minirun);
  parser.parse_sections(arguments, options);
  if (options.config_file) parse_config_file(parser, options);
  options.settings.ssh += options.ssh_arguments;
  return options;
}

}  // namespace minimpi
