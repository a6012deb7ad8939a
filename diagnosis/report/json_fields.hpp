// Any type with MINIMPI_FIELDS, to JSON and back.
//
// The records of a large job's nodes, ranks and probes are nearly all the same. So a long list is
// saved as {"changes": [...]}, where each item has only the fields in which it differs from the one
// before.
#pragma once

#include <cmath>
#include <nlohmann/json.hpp>

#include "common/text.hpp"
#include "diagnosis/model/snapshot.hpp"

namespace minimpi {

using Json = nlohmann::ordered_json;

inline constexpr size_t kLongestPlainList = 1024;
inline constexpr size_t kMostBytesInList = size_t{8} << 30;

template <class T>
concept PlainList = (is_a<T, std::vector> && !std::is_same_v<T, std::vector<Variable>>) || Table<T>;

template <class T>
Json save(const T& value);

// Nothing if there is no change. A list that keeps its length is an object, by index.
template <class T>
std::optional<Json> save_change(const T& before, const T& value) {
  Json changes;
  const auto add = [&](std::string_view name, const auto& old, const auto& part) {
    if (auto change = save_change(old, part)) changes[std::string(name)] = std::move(*change);
  };
  if constexpr (Record<T>) {
    [&]<size_t... Index>(std::index_sequence<Index...>) {
      const auto olds = before.fields();
      const auto parts = value.fields();
      (add(kFieldNames<T>[Index], std::get<Index>(olds), std::get<Index>(parts)), ...);
    }
    (std::make_index_sequence<kFieldNames<T>.size()>());
  } else if constexpr (PlainList<T>) {
    if (before.size() != value.size()) return save(value);
    for (size_t at = 0; at < value.size(); ++at) add(std::to_string(at), before[at], value[at]);
  } else if constexpr (is_a<T, std::optional>) {
    if (before && value) return save_change(*before, *value);
    if (before || value) return save(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    // Times would otherwise be half of it.
    const auto rounded = [](double number) { return std::round(number * 1000) / 1000; };
    if (rounded(before) != rounded(value)) return Json(rounded(value));
  } else {
    if (encode(before) != encode(value)) return save(value);
  }
  return changes.is_null() ? std::nullopt : std::optional(std::move(changes));
}

template <class List>
Json save_each(const List& list) {
  Json array = Json::array();
  for (const auto& item : list) array.push_back(save(item));
  return array;
}

template <class List>
Json save_changes(const List& list) {
  Json changes = Json::array();
  const typename List::value_type* before = nullptr;
  for (const auto& item : list) {
    changes.push_back(before ? save_change(*before, item).value_or(Json::object()) : save(item));
    before = &item;
  }
  Json object;
  object["changes"] = std::move(changes);
  return object;
}

// Only these lists can be long, and the code for changes is slow to compile.
template <class T>
inline constexpr bool is_listed_by_changes =
    std::is_same_v<T, RankRecord> || std::is_same_v<T, NodeRecord> || std::is_same_v<T, Route> ||
    std::is_same_v<T, Probe>;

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
  } else if constexpr (PlainList<T>) {
    if constexpr (is_listed_by_changes<typename T::value_type>) {
      if (std::cmp_greater(std::ranges::distance(value), kLongestPlainList)) {
        return save_changes(value);
      }
    }
    return save_each(value);
  } else if constexpr (is_a<T, std::optional>) {
    return value ? save(*value) : Json();
  } else if constexpr (NamedEnum<T>) {
    return name_of(value);
  } else {
    return value;
  }
}

// Whatever `json` does not mention stays as it is.
template <class T>
void load(const Json& json, T& value);

template <class List>
void load_list(const Json& json, List& list) {
  const bool by_changes = is_listed_by_changes<typename List::value_type> && json.is_object() &&
                          json.contains("changes");
  if constexpr (!Table<List>) {
    if (json.is_object() && !by_changes) {
      for (const auto& [index, change] : json.get_ref<const Json::object_t&>()) {
        load(change, list.at(parse_number<size_t>(index).value_or(SIZE_MAX)));
      }
      return;
    }
  }
  const auto& items = (by_changes ? json["changes"] : json).get_ref<const Json::array_t&>();
  list = {};
  typename List::value_type item{};
  for (const Json& each : items) {
    if (!by_changes) item = {};
    load(each, item);
    // Three bytes of a list of changes make a whole record.
    if (by_changes && (sizeof item + encode(item).size()) * items.size() > kMostBytesInList) {
      throw UsageError("it has a list that would take over " + format_bytes(kMostBytesInList));
    }
    if constexpr (Table<List>) {
      list.add(item);
    } else {
      list.push_back(item);
    }
  }
}

template <class T>
void load(const Json& json, T& value) {
  if constexpr (Record<T>) {
    const auto& object = json.get_ref<const Json::object_t&>();
    for_each_field(value, [&](std::string_view name, auto& member) {
      const auto found = std::ranges::find(
          object, name, [](const auto& each) { return std::string_view(each.first); });
      if (found != object.end()) load(found->second, member);
    });
  } else if constexpr (std::is_same_v<T, std::vector<Variable>>) {
    for (const auto& [name, text] : json.get_ref<const Json::object_t&>()) {
      value.push_back({name, text.template get<std::string>()});
    }
  } else if constexpr (PlainList<T>) {
    load_list(json, value);
  } else if constexpr (is_a<T, std::optional>) {
    if (json.is_null()) return value.reset();
    load(json, value ? *value : value.emplace());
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

}  // namespace minimpi
