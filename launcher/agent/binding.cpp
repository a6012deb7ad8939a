#include "launcher/agent/binding.hpp"

#include <hwloc.h>
#include <sched.h>

#include <array>

#include "common/failure.hpp"
#include "common/fd.hpp"
#include "common/text.hpp"

namespace minimpi {
namespace {

using Topology = Owned<hwloc_topology, hwloc_topology_destroy>;

// Only the processors that we were given, by taskset or a batch system.
Topology load_topology() {
  // Plug-ins probe GPUs and displays, and the x86 back end visits every processor in turn.
  setenv("HWLOC_PLUGINS_PATH", "", 1);
  setenv("HWLOC_COMPONENTS", "-x86", 1);
  hwloc_topology_t raw = nullptr;
  checked(hwloc_topology_init(&raw), "hwloc_topology_init");
  Topology topology(raw);
  hwloc_topology_set_cache_types_filter(raw, HWLOC_TYPE_FILTER_KEEP_NONE);
  hwloc_topology_set_flags(
      raw, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM | HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING);
  checked(hwloc_topology_load(raw), "hwloc_topology_load");
  return topology;
}

std::vector<Processors> units_of(hwloc_topology_t topology, hwloc_obj_type_t type) {
  std::vector<Processors> units;
  for (hwloc_obj_t unit = nullptr;
       (unit = hwloc_get_next_obj_by_type(topology, type, unit)) != nullptr;) {
    Processors members;
    for (int id = -1; (id = hwloc_bitmap_next(unit->cpuset, id)) >= 0;) members.push_back(id);
    if (!members.empty()) units.push_back(std::move(members));
  }
  return units;
}

hwloc_obj_type_t unit_type(Binding policy) {
  switch (policy) {
    case Binding::hwthread: return HWLOC_OBJ_PU;
    case Binding::numa: return HWLOC_OBJ_NUMANODE;
    case Binding::socket: return HWLOC_OBJ_PACKAGE;
    default: return HWLOC_OBJ_CORE;
  }
}

}  // namespace

bool BindingNeed::worth_asking(int processors) const {
  if (policy != Binding::automatic) return policy != Binding::none;
  return taken == 0 && ranks > 1 && ranks <= processors;
}

int threads_per_rank(const Launch& launch) {
  int most = 1;
  for (const Program& program : launch.programs) {
    for (const char* name : {"OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"}) {
      std::string value = variable_or_empty(name);
      for (const auto* assignments : {&launch.environment, &program.environment}) {
        for (const std::string& assignment : *assignments) {
          if (split_once(assignment, '=').first == name) value = split_once(assignment, '=').second;
        }
      }
      // "4,2" is for nested regions, the outermost first.
      most = std::max(most, parse_number<int>(trim(split_once(value, ',').first)).value_or(1));
    }
  }
  return most;
}

std::vector<Processors> choose_processors(const BindingNeed& need) {
  const std::vector<Processors> units = units_of(load_topology().get(), unit_type(need.policy));
  const size_t ranks = need.ranks;
  const bool automatic = need.policy == Binding::automatic;
  // Bound, a rank's threads would share its cores while others' might be idle.
  if (units.empty() || (automatic && units.size() < ranks * need.threads)) return {};

  std::vector<Processors> chosen(ranks);
  if (automatic) {
    // An equal run of cores each, which leaves room for a rank's own threads.
    for (size_t unit = 0; unit < units.size(); ++unit) {
      Processors& share = chosen[unit * ranks / units.size()];
      share.insert(share.end(), units[unit].begin(), units[unit].end());
    }
  } else {
    for (size_t rank = 0; rank < ranks; ++rank) {
      chosen[rank] = units[(need.taken + rank) % units.size()];
    }
  }
  return chosen;
}

void bind_to(const Processors& processors) {
  if (processors.empty()) return;
  std::array<cpu_set_t, 8> set{};
  for (const int id : processors) CPU_SET_S(id, sizeof set, set.data());
  checked(sched_setaffinity(0, sizeof set, set.data()), "sched_setaffinity");
}

}  // namespace minimpi
