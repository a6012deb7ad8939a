#include "launcher/diagnosis/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "common/text.hpp"
#include "launcher/diagnosis/describe.hpp"
#include "launcher/diagnosis/diagnose.hpp"

namespace minimpi {
namespace {

using Runs = std::vector<Run>;

struct Conclusion {
  Blame blame;
  const Run* run;
  std::string sentence;
};
using Reasoning = std::optional<Conclusion>(const Runs&);

template <class Predicate>
const Run* first_run(const Runs& runs, Predicate wanted) {
  const auto found = std::ranges::find_if(runs, wanted);
  return found == runs.end() ? nullptr : &*found;
}

// The same library under the other launcher.
const Run* twin_of(const Runs& runs, const Run& run) {
  return first_run(runs, [&](const Run& other) {
    return &other != &run && other.library.path == run.library.path;
  });
}

std::string launcher_of(const Run& run) { return run.launcher.empty() ? "minirun" : run.launcher; }

std::string how_it_failed(const Run& run) {
  const std::string cause = run.cause.substr(0, run.cause.find("; cause unknown"));
  return run.file.empty() || contains(cause, run.file) ? cause : cause + ", in " + run.file;
}

std::string others_pass(const Runs& runs) {
  const Run* passed = first_run(runs, std::mem_fn(&Run::passed));
  return passed == nullptr ? "" : fmt::format(", while {} passes", passed->library.version);
}

std::optional<Conclusion> the_cluster(const Runs& runs) {
  const Run* run =
      first_run(runs, [](const Run& each) { return blame_for(each.outcome) == Blame::cluster; });
  if (run == nullptr) return std::nullopt;
  const Run* passed = first_run(runs, std::mem_fn(&Run::passed));
  return Conclusion{
      Blame::cluster, run,
      fmt::format(
          "The cluster is at fault: {}{}.", run->cause,
          passed != nullptr ? fmt::format(", though {} gets by", passed->library.version) : "")};
}

std::optional<Conclusion> the_program(const Runs& runs) {
  if (const Run* run = first_run(runs, [](const Run& each) { return each.in_program; })) {
    return Conclusion{Blame::program, run,
                      fmt::format("The program is at fault: under {}, {}.", run->library.version,
                                  how_it_failed(*run))};
  }
  if (std::ranges::any_of(runs, &Run::passed)) return std::nullopt;
  const Run* telling = first_run(runs, [](const Run& each) { return !each.file.empty(); });
  if (telling == nullptr) telling = runs.data();
  return Conclusion{Blame::program, telling,
                    fmt::format("The program, or a library that it loads, is at fault, since it "
                                "fails under every MPI: {}.",
                                how_it_failed(*telling))};
}

std::optional<Conclusion> a_library(const Runs& runs) {
  const Run* run = first_run(runs, [&](const Run& each) {
    const Run* twin = twin_of(runs, each);
    return !each.passed() && (twin == nullptr || !twin->passed());
  });
  if (run == nullptr) return std::nullopt;
  return Conclusion{
      Blame::library, run,
      fmt::format("The MPI library {} is at fault: {}{}.", describe_library(run->library),
                  how_it_failed(*run), others_pass(runs))};
}

std::optional<Conclusion> a_launcher(const Runs& runs) {
  const Run* run = first_run(runs, [](const Run& each) { return !each.passed(); });
  if (run == nullptr) return std::nullopt;
  return Conclusion{
      Blame::launcher, run,
      fmt::format("The launcher {} is at fault: {}, while the same library passes under {}.",
                  launcher_of(*run), how_it_failed(*run), launcher_of(*twin_of(runs, *run)))};
}

std::optional<Conclusion> the_output(const Runs& runs) {
  const auto differs = [](const Run& each) { return each.output != OutputDifference{}; };
  const Run* run = first_run(runs, differs);
  if (run == nullptr) return std::nullopt;
  const Run* unsteady = first_run(runs, [&](const Run& each) {
    const Run* twin = twin_of(runs, each);
    return twin != nullptr && twin->output != each.output;
  });
  if (unsteady != nullptr) {
    return Conclusion{
        Blame::program, run,
        fmt::format(
            "Every run passed, but the program's output varies even between two runs on {}.",
            unsteady->library.version)};
  }
  return Conclusion{Blame::library, run,
                    fmt::format("Every run passed, but the output depends on the MPI library: "
                                "under {} it is not as under {}.",
                                describe_library(run->library), runs[0].library.version)};
}

}  // namespace

Comparison conclude(std::vector<Run> runs) {
  Comparison comparison{std::move(runs)};
  comparison.conclusion =
      fmt::format("Nothing is at fault: all {} runs passed, and agree.", comparison.runs.size());
  // Each may take it that those before it do not apply.
  for (Reasoning* reasoning : {the_cluster, the_program, a_library, a_launcher, the_output}) {
    auto conclusion = reasoning(comparison.runs);
    if (!conclusion) continue;
    comparison.blame = conclusion->blame;
    comparison.decisive = static_cast<int>(conclusion->run - comparison.runs.data());
    comparison.conclusion = std::move(conclusion->sentence);
    break;
  }
  return comparison;
}

}  // namespace minimpi
