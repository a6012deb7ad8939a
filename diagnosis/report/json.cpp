#include "diagnosis/report/json.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "common/text.hpp"
#include "diagnosis/report/format1.hpp"

namespace minimpi {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kDeepest = 32;

template <class T>
Json save(const T& value) {
  if constexpr (Record<T>) {
    Json object = Json::object();
    for_each_field(value, [&](std::string_view name, const auto& member) {
      object[std::string(name)] = save(member);
    });
    return object;
  } else if constexpr (std::is_same_v<T, std::vector<Variable>>) {
    Json object = Json::object();
    for (const Variable& variable : value) object[variable.name] = variable.value;
    return object;
  } else if constexpr (is_a<T, std::vector>) {
    Json array = Json::array();
    for (const auto& item : value) array.push_back(save(item));
    return array;
  } else if constexpr (is_a<T, std::optional>) {
    return value ? save(*value) : Json();
  } else if constexpr (NamedEnum<T>) {
    return name_of(value);
  } else {
    return value;
  }
}

template <class T>
void load(const Json& json, T& value) {
  if constexpr (Record<T>) {
    const auto& object = json.get_ref<const Json::object_t&>();
    for_each_field(value, [&](std::string_view name, auto& member) {
      if (const auto found = object.find(std::string(name)); found != object.end()) {
        load(found->second, member);
      }
    });
  } else if constexpr (std::is_same_v<T, std::vector<Variable>>) {
    for (const auto& [name, text] : json.get_ref<const Json::object_t&>()) {
      value.push_back({name, text.template get<std::string>()});
    }
  } else if constexpr (is_a<T, std::vector>) {
    for (const Json& item : json.get_ref<const Json::array_t&>()) load(item, value.emplace_back());
  } else if constexpr (is_a<T, std::optional>) {
    if (!json.is_null()) load(json, value.emplace());
  } else if constexpr (NamedEnum<T>) {
    const auto named = enum_named<T>(json.get<std::string>());
    if (!named) {
      throw UsageError("it has a value that this release does not know: " + printable(json.dump()));
    }
    value = *named;
  } else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    // jq rewrites a large integer as a double, which may then be out of range.
    using Range = std::numeric_limits<T>;
    const double number = json.is_number_float() ? json.get<double>() : 1;
    value = number >= static_cast<double>(Range::max())   ? Range::max()
            : number <= static_cast<double>(Range::min()) ? Range::min()
                                                          : json.get<T>();
  } else {
    json.get_to(value);
  }
}

// The rules index by these without looking.
bool is_consistent(const Snapshot& job) {
  const auto is_node = [&](int node) { return node >= 0 && node < std::ssize(job.nodes); };
  const auto is_rank = [&](int rank) { return rank >= 0 && rank < std::ssize(job.ranks); };
  int next_rank = 0;
  const auto is_rail = [&](int rail) { return rail >= 0 && rail < job.rails(); };
  const auto fits = [&](const Agreement& agreement) {
    const auto& [rail_of_rank, dead] = agreement.rail_choice;
    const auto is_whole = [&](const auto& rail) { return rail.size() == agreement.routes.size(); };
    const auto is_known = [&](const DeadPath& path) {
      return is_rail(path.rail) && is_node(path.node) && is_node(path.partner);
    };
    return (agreement.routes.size() == job.nodes.size() ||
            (agreement.routes.size() < job.nodes.size() && agreement.rails() == 1 &&
             dead.empty())) &&
           std::ranges::all_of(agreement.more_rails, is_whole) &&
           std::ranges::all_of(dead, is_known) &&
           (rail_of_rank.empty() || rail_of_rank.size() == job.ranks.size()) &&
           std::ranges::all_of(rail_of_rank, is_rail);
  };
  return std::ranges::all_of(
             job.ranks,
             [&](const RankRecord& rank) {
               return is_node(rank.node) && rank.state.rank == next_rank++ &&
                      (rank.profile.samples == 0 || rank.profile.rank == rank.state.rank) &&
                      std::ranges::all_of(rank.state.links, is_rank, &LinkReport::peer);
             }) &&
         std::ranges::all_of(job.pending_links,
                             [&](const PendingLink& link) {
                               return is_rank(link.lower) && is_rank(link.higher);
                             }) &&
         std::ranges::all_of(job.probes,
                             [&](const Probe& probe) {
                               return is_node(probe.caller) && is_node(probe.answerer) &&
                                      is_rail(probe.rail);
                             }) &&
         std::ranges::all_of(job.awaited_paths,
                             [&](const AwaitedPath& path) {
                               return is_node(path.caller) && is_node(path.answerer) &&
                                      is_rail(path.rail);
                             }) &&
         std::ranges::all_of(
             job.trials,
             [&](const Trials& trials) {
               return std::ranges::all_of(trials.nodes, is_node) &&
                      std::ranges::all_of(trials.set_by_logins, is_node) &&
                      (!trials.diagnosis || std::ranges::all_of(trials.diagnosis->nodes, is_node));
             }) &&
         (!job.agreement || fits(*job.agreement));
}

// The parser's own callback could do this, but takes quadratic time over a long array.
void check_depth(std::string_view json) {
  int depth = 0;
  bool quoted = false;
  for (size_t at = 0; at < json.size(); ++at) {
    if (json[at] == '\\') {
      ++at;
    } else if (json[at] == '"') {
      quoted = !quoted;
    } else if (!quoted && (json[at] == ']' || json[at] == '}')) {
      --depth;
    } else if (!quoted && (json[at] == '[' || json[at] == '{') && ++depth > kDeepest) {
      throw UsageError(fmt::format("it is nested more than {} deep", kDeepest));
    }
  }
}

}  // namespace

std::vector<std::string> transports_of(const Snapshot& snapshot) {
  std::vector<std::string> names;
  if (!snapshot.agreement || snapshot.agreement->routes.empty()) return names;
  const NetworkKind network =
      std::ranges::max(snapshot.agreement->routes, {}, &Route::network).network;
  const bool alone = snapshot.nodes.size() == 1 && snapshot.mode == Mode::run;
  if (snapshot.ranks.size() > snapshot.nodes.size() || alone) names.emplace_back("shm");
  if (network != NetworkKind::none) names.emplace_back(name_of(network));
  return names;
}

std::string report_as_json(const Snapshot& snapshot, const Verdict& verdict) {
  const Json report{{"format", kReportFormat},
                    {"outcome", save(verdict.outcome)},
                    {"exit_status", verdict.exit_status},
                    {"transports", save(transports_of(snapshot))},
                    {"findings", save(verdict.findings)},
                    {"snapshot", save(snapshot)}};
  return report.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

Snapshot snapshot_from_report(std::string_view json) {
  try {
    check_depth(json);
    Json report = Json::parse(json);
    const int format = report.at("format");
    if (format < 1 || format > kReportFormat) {
      throw UsageError(fmt::format("it has format {}, and this release reads formats 1 to {}",
                                   format, kReportFormat));
    }
    if (format == 1) upgrade_format_1(report);
    Snapshot snapshot;
    load(report.at("snapshot"), snapshot);
    if (!is_consistent(snapshot)) {
      throw UsageError("its snapshot refers to nodes or ranks that it does not have");
    }
    if (!report["snapshot"].contains("awaited_paths")) infer_awaited_paths(snapshot);
    diagnose(snapshot);  // which finds whatever else does not add up
    return snapshot;
  } catch (const UsageError&) {
    throw;
  } catch (const std::exception& error) {
    throw UsageError("it is not a report of minirun's: " + printable(error.what()));
  }
}

}  // namespace minimpi
