#include "launcher/diagnosis/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "common/text.hpp"
#include "launcher/diagnosis/describe.hpp"
#include "launcher/diagnosis/diagnose.hpp"

namespace minimpi {
namespace {

using Trials = std::vector<Trial>;

struct Conclusion {
  Blame blame;
  const Trial* trial;
  std::string sentence;
};
using Reasoning = std::optional<Conclusion>(const Trials&);

template <class Predicate>
const Trial* first_trial(const Trials& trials, Predicate wanted) {
  const auto found = std::ranges::find_if(trials, wanted);
  return found == trials.end() ? nullptr : &*found;
}

// The same library under the other launcher.
const Trial* twin_of(const Trials& trials, const Trial& trial) {
  return first_trial(trials, [&](const Trial& other) {
    return &other != &trial && other.library.path == trial.library.path;
  });
}

std::string launcher_of(const Trial& trial) {
  return trial.launcher.empty() ? "minirun" : trial.launcher;
}

std::string how_it_failed(const Trial& trial) {
  const std::string cause = trial.cause.substr(0, trial.cause.find("; cause unknown"));
  return trial.file.empty() || contains(cause, trial.file) ? cause : cause + ", in " + trial.file;
}

std::string others_pass(const Trials& trials) {
  const Trial* passed = first_trial(trials, std::mem_fn(&Trial::passed));
  return passed == nullptr ? "" : fmt::format(", while {} passes", passed->library.version);
}

std::optional<Conclusion> the_cluster(const Trials& trials) {
  const Trial* trial = first_trial(
      trials, [](const Trial& each) { return blame_for(each.outcome) == Blame::cluster; });
  if (trial == nullptr) return std::nullopt;
  const Trial* passed = first_trial(trials, std::mem_fn(&Trial::passed));
  return Conclusion{
      Blame::cluster, trial,
      fmt::format(
          "The cluster is at fault: {}{}.", trial->cause,
          passed != nullptr ? fmt::format(", though {} gets by", passed->library.version) : "")};
}

std::optional<Conclusion> the_program(const Trials& trials) {
  if (const Trial* trial = first_trial(trials, [](const Trial& each) { return each.in_program; })) {
    return Conclusion{Blame::program, trial,
                      fmt::format("The program is at fault: under {}, {}.", trial->library.version,
                                  how_it_failed(*trial))};
  }
  if (std::ranges::any_of(trials, &Trial::passed)) return std::nullopt;
  const Trial* telling = first_trial(trials, [](const Trial& each) { return !each.file.empty(); });
  if (telling == nullptr) telling = trials.data();
  return Conclusion{Blame::program, telling,
                    fmt::format("The program, or a library that it loads, is at fault, since it "
                                "fails under every MPI: {}.",
                                how_it_failed(*telling))};
}

std::optional<Conclusion> a_library(const Trials& trials) {
  const Trial* trial = first_trial(trials, [&](const Trial& each) {
    const Trial* twin = twin_of(trials, each);
    return !each.passed() && (twin == nullptr || !twin->passed());
  });
  if (trial == nullptr) return std::nullopt;
  return Conclusion{
      Blame::library, trial,
      fmt::format("The MPI library {} is at fault: {}{}.", describe_library(trial->library),
                  how_it_failed(*trial), others_pass(trials))};
}

std::optional<Conclusion> a_launcher(const Trials& trials) {
  const Trial* trial = first_trial(trials, [](const Trial& each) { return !each.passed(); });
  if (trial == nullptr) return std::nullopt;
  return Conclusion{
      Blame::launcher, trial,
      fmt::format("The launcher {} is at fault: {}, while the same library passes under {}.",
                  launcher_of(*trial), how_it_failed(*trial),
                  launcher_of(*twin_of(trials, *trial)))};
}

std::optional<Conclusion> the_output(const Trials& trials) {
  const auto differs = [](const Trial& each) { return each.output != OutputDifference{}; };
  const Trial* trial = first_trial(trials, differs);
  if (trial == nullptr) return std::nullopt;
  const Trial* unsteady = first_trial(trials, [&](const Trial& each) {
    const Trial* twin = twin_of(trials, each);
    return twin != nullptr && twin->output != each.output;
  });
  if (unsteady != nullptr) {
    return Conclusion{
        Blame::program, trial,
        fmt::format(
            "Every run passed, but the program's output varies even between two runs on {}.",
            unsteady->library.version)};
  }
  return Conclusion{Blame::library, trial,
                    fmt::format("Every run passed, but the output depends on the MPI library: "
                                "under {} it is not as under {}.",
                                describe_library(trial->library), trials[0].library.version)};
}

}  // namespace

Comparison conclude(std::vector<Trial> trials) {
  Comparison comparison{std::move(trials)};
  comparison.conclusion =
      fmt::format("Nothing is at fault: all {} runs passed, and agree.", comparison.trials.size());
  // Each may take it that those before it do not apply.
  for (Reasoning* reasoning : {the_cluster, the_program, a_library, a_launcher, the_output}) {
    auto conclusion = reasoning(comparison.trials);
    if (!conclusion) continue;
    comparison.blame = conclusion->blame;
    comparison.decisive = static_cast<int>(conclusion->trial - comparison.trials.data());
    comparison.conclusion = std::move(conclusion->sentence);
    break;
  }
  return comparison;
}

}  // namespace minimpi
