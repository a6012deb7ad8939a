#include "diagnosis/rules/tried.hpp"

#include "diagnosis/rules/describe.hpp"

namespace minimpi {
namespace {

constexpr size_t kMostNamed = 3;

bool is_added(const Change& change) {
  return change.kind == ChangeKind::set || change.kind == ChangeKind::raise ||
         change.kind == ChangeKind::add_option;
}

std::string name_change(const Change& change) {
  switch (change.kind) {
    case ChangeKind::drop_entry: return change.value + " in " + change.name;
    case ChangeKind::unlink: return change.name;
    case ChangeKind::raise: return "a higher limit on " + change.name;
    case ChangeKind::leave_out:
    case ChangeKind::add_option: return printable(change.as_option(), 120);
    case ChangeKind::drop_line:
      return fmt::format("{} = {} in {}", replace_all(change.name, "OMPI_MCA_", ""),
                         printable(change.value, 80), printable(change.path));
    default: return change.name + "=" + printable(change.value, 80);
  }
}

std::string list_in_words(std::vector<std::string> items, std::string_view conjunction = " and ") {
  if (items.size() < 2) return join(items, "");
  const std::string last = items.back();
  items.pop_back();
  return join(items, ", ").append(conjunction).append(last);
}

std::string_view plural_of(const Change& change) {
  switch (change.kind) {
    case ChangeKind::unset: return "settings";
    case ChangeKind::unlink: return "libraries of the program's";
    case ChangeKind::leave_out: return "options of the launcher's";
    case ChangeKind::drop_line: return "lines of parameter files";
    default: return change.name == "LD_PRELOAD" ? "preloads" : "entries of LD_LIBRARY_PATH";
  }
}

// A few by name, and many by their kinds.
std::string name_removals(const Changes& changes, std::string_view conjunction = " and ") {
  std::vector<std::string> items;
  std::map<std::string_view, Changes> kinds;
  for (const Change& change : changes) {
    kinds[plural_of(change)].push_back(change);
  }
  for (const auto& [kind, some] : kinds) {
    if (some.size() > kMostNamed) {
      items.push_back(fmt::format("{} {}", some.size(), kind));
    } else {
      std::ranges::transform(some, std::back_inserter(items), name_change);
    }
  }
  return list_in_words(items, conjunction);
}

std::string name_additions(const Changes& changes, std::string_view conjunction = " and ") {
  std::vector<std::string> items;
  std::ranges::transform(changes, std::back_inserter(items), name_change);
  return list_in_words(items, conjunction);
}

struct SortedChanges {
  explicit SortedChanges(const Changes& changes) {
    std::ranges::partition_copy(changes, std::back_inserter(added), std::back_inserter(removed),
                                is_added);
  }

  Changes added;
  Changes removed;
};

// Any hello sends messages of up to 256 KiB.
bool has_replayed_a_longer_message(const Trials& trials) {
  return trials.replayed_bytes > int64_t{256} << 10;
}

std::string headline_of(const Trials& trials) {
  const auto [added, removed] = SortedChanges(trials.cure);
  if (removed.empty()) {
    return fmt::format("{} needs {} to run here", trials.mpi.version, name_additions(added));
  }
  return fmt::format("{} keep{} {} from {}{}", name_removals(removed),
                     removed.size() == 1 ? "s" : "", trials.mpi.version,
                     has_replayed_a_longer_message(trials) ? "delivering a message" : "starting",
                     added.empty() ? "" : ", and it needs " + name_additions(added));
}

std::string what_was_ruled_out(const Trials& trials) {
  const auto [added, removed] = SortedChanges(trials.ruled_out);
  std::string text;
  if (!removed.empty()) text += "; also without " + name_removals(removed, " or ");
  if (!added.empty()) text += "; also with " + name_additions(added, " or ");
  return text;
}

std::string tried_line(const Snapshot& job, const Trials& trials) {
  const std::string replay =
      has_replayed_a_longer_message(trials)
          ? " with a message of " + format_bytes(trials.replayed_bytes.value_or(0))
          : "";
  const std::string hello = "hello" + replay + " on " + trials.mpi.version +
                            (trials.launcher.empty() ? "" : " under " + printable(trials.launcher));
  const std::string ending =
      (trials.cut_short.empty() ? "" : "; then " + trials.cut_short) +
      (trials.launcher_is_at_fault ? "; it passes under minirun, so the launcher is at fault" : "");
  if (trials.outcome == TrialOutcome::undetermined) {
    return fmt::format("{}: nothing was learnt, as {}", hello, trials.cut_short);
  }
  const std::string start = fmt::format("{}, on {}: ", hello, name_nodes(job, trials.nodes));
  if (trials.outcome == TrialOutcome::passes) {
    const bool clears = trials.cut_short.empty() && !job.programs.empty() && !trials.replayed_bytes;
    return fmt::format(
        "{}passes{}{}{}", start, trials.with_libraries ? ", even with the program's libraries" : "",
        clears ? ", which clears the MPI's start-up and the cluster there" : "", ending);
  }
  const std::string fails =
      trials.hung_for > 0 ? fmt::format("does not finish in {:.0f} s as it is", trials.hung_for)
                          : "fails as it is";
  if (trials.outcome == TrialOutcome::fails) {
    return start + fails + what_was_ruled_out(trials) + ending;
  }
  return fmt::format("{}{}, and passes {}{}", start, fails, describe_changes(trials.cure), ending);
}

// What a user does differs from the remedy for a script, which can only set a variable to cancel a
// file's line, and must see to it that variables reach the ranks.
std::string fix_from(const Snapshot& job, const Trials& trials, const Remedy& remedy) {
  const auto is_by = [&](const std::string& name, ChangeKind kind) {
    return std::ranges::any_of(trials.cure, [&](const Change& change) {
      return change.name == name && change.kind == kind;
    });
  };
  std::vector<std::string> commands;
  std::vector<std::string> options = remedy.add;
  if (!remedy.unset.empty()) commands.push_back("unset " + join(remedy.unset, " "));
  for (const auto& [name, value] : remedy.set) {
    const bool is_set = is_by(name, ChangeKind::set);
    if (!is_set && !is_by(name, ChangeKind::drop_entry)) continue;
    const bool needs_option = is_set && !trials.forwarding.empty() && !name.starts_with("OMPI_");
    if (needs_option) {
      options.push_back(
          replace_all(replace_all(trials.forwarding, "VALUE", shell_quote(value)), "NAME", name));
    } else {
      commands.push_back(fmt::format("export {}={}", name, shell_quote(value)));
    }
  }
  std::vector<std::string> steps;
  if (!commands.empty()) steps.push_back(join(commands, "; "));
  const std::string launcher = printable(trials.launcher);
  if (!remedy.leave_out.empty()) {
    steps.push_back("leave out " + printable(list_in_words(remedy.leave_out)));
  }
  if (!options.empty()) {
    steps.push_back(
        fmt::format("on {}'s line, before the program, add {}", launcher, join(options, " ")));
  }
  for (const Change& change : trials.cure) {
    if (change.kind == ChangeKind::drop_line) {
      steps.push_back("delete the line " + name_change(change));
    }
  }
  if (!trials.set_by_logins.empty()) {
    steps.push_back(fmt::format(
        "a login to {} sets that too, so take it out of the shell's start-up files there",
        name_nodes(job, trials.set_by_logins)));
  }
  if (trials.set_by_command) steps.emplace_back("take it off the job's command line");
  if (!remedy.unlink.empty()) {
    steps.push_back("link the program without " + list_in_words(remedy.unlink) +
                    ", or with another release of it");
  }
  std::string raising;
  for (const Change& change : trials.cure) {
    if (change.is_launchers_limit()) {
      steps.push_back(fmt::format("before {}, run ulimit -S{} hard", launcher, change.value));
    } else if (change.kind == ChangeKind::raise) {
      raising += fmt::format("ulimit -S{} hard && ", change.value);
    }
  }
  if (!raising.empty()) {
    steps.push_back(
        fmt::format("put this in front of the program: bash -c '{}exec \"$@\"' -", raising));
  }
  return join(steps, "; ");
}

// TCP, or a device that is only an interface.
bool may_leave_rdma(const Snapshot& job, const Trials& trials) {
  const auto has_rdma = [&](int node) { return !job.nodes[node].facts.rdma_devices.empty(); };
  return std::ranges::any_of(trials.nodes, has_rdma) &&
         std::ranges::any_of(trials.cure, [](const Change& change) {
           return change.kind == ChangeKind::set &&
                  (contains(change.value, "tcp") || change.value == "ob1" ||
                   (change.name == "UCX_NET_DEVICES" && !contains(change.value, ":")));
         });
}

}  // namespace

std::string describe_changes(const Changes& changes) {
  const auto [added, removed] = SortedChanges(changes);
  std::vector<std::string> parts;
  if (!removed.empty()) parts.push_back("without " + name_removals(removed));
  if (!added.empty()) parts.push_back("with " + name_additions(added));
  return join(parts, ", and ");
}

void add_trials(const Snapshot& job, const Trials& trials, Finding& finding) {
  finding.tried = tried_line(job, trials);
  if (!trials.remedy) return;
  finding.remedy = trials.remedy;
  // From the cure, whose values are hidden in a report as any variable's are.
  for (const Change& change : trials.cure) {
    if (change.kind == ChangeKind::leave_out) {
      finding.remedy->leave_out.push_back(change.as_option());
    }
    if (change.kind == ChangeKind::add_option) finding.remedy->add.push_back(change.as_option());
  }
  const bool goes_round =
      trials.diagnosis || rule_with_code(finding.code)->trials == TrialNeed::to_go_round;
  const std::string fix = fix_from(job, trials, *finding.remedy);
  if (!may_leave_rdma(job, trials)) {
    const bool has_another =
        trials.diagnosis && !contains(finding.fix, describe_changes(trials.cure));
    finding.fix = has_another ? fmt::format("{}; or {}", fix, finding.fix) : fix;
  } else if (goes_round) {
    finding.fix =
        fmt::format("{}; or, over TCP and so slowly: {}", split_once(finding.fix, ';').first, fix);
  } else {
    finding.fix = "over TCP, and so slowly: " + fix;
  }
  if (goes_round || !trials.remedy->verified) return;

  finding.evidence.insert(finding.evidence.begin(),
                          replace_all(finding.summary, "; cause unknown", ""));
  finding.summary = headline_of(trials);
}

}  // namespace minimpi
