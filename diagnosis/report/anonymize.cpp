#include "diagnosis/report/anonymize.hpp"

#include "common/text.hpp"
#include "diagnosis/model/launcher_table.hpp"
#include "diagnosis/model/steering_variables.hpp"
#include "diagnosis/report/scrubber.hpp"
#include "diagnosis/report/secrets.hpp"
#include "diagnosis/report/visit_parts.hpp"

namespace minimpi {
namespace {

// Our own words, which the rules match and which a host might happen to be named after.
bool is_ours(std::string_view field) {
  return field == "operation" || field == "version" || field == "physical_state" ||
         field == "started_by" || field == "state" || field == "outcome" || field == "kind" ||
         field == "forwarding" || field == "date";
}

// ssh's configuration may lead to another host, as another user, and ssh's complaints name those.
void add_what_ssh_named(Scrubber& scrubber, std::string_view said) {
  for (const std::string_view line : split(said, "\n")) {
    for (const std::string_view lead : {"connect to host ", "resolve hostname ", " closed by "}) {
      const size_t start = line.find(lead);
      if (start == std::string_view::npos) continue;
      const auto words = split(line.substr(start + lead.size()), " ");
      if (words.size() > 1 && (words[1] == "port" || words[0].ends_with(':'))) {
        scrubber.add_host(std::string(words[0].substr(0, words[0].find_last_not_of(':') + 1)));
      }
    }
    const std::string_view login = line.substr(0, line.find(": Permission denied ("));
    if (const size_t at = login.rfind('@'); login != line && at != std::string_view::npos) {
      scrubber.add_user(std::string(login.substr(0, at)));
      scrubber.add_host(std::string(login.substr(at + 1)));
    }
  }
}

// The words of MPIs' settings: switches, levels, components, transports and providers.
bool is_word_of_settings(std::string_view word) {
  static const auto words = split(
      "y n yes no on off true false enable disable enabled disabled auto any all none default inf "
      "fatal error warn diag info debug trace core cores socket numa node hwthread compact scatter "
      "spread bunch omp ob1 cm ucx ucc ofi ofa dapl tmi hcoll han tuned basic libnbc adapt uct "
      "openib vader self sm mm shm shmem posix sysv cma knem xpmem tcp udp sockets net ib rc ud dc "
      "rc_v rc_x rc_verbs rc_mlx5 ud_v ud_x ud_verbs ud_mlx5 dc_x dc_mlx5 rdmacm verbs ofi_rxm "
      "ofi_rxd rxm mlx psm psm2 psm3 opx efa cxi gni cuda cuda_copy cuda_ipc gdr_copy rocm "
      "rocm_copy rocm_ipc ompio romio pt2pt rdma ssh rsh slurm pbs lsf fork pmi pmi2 pmix lo");
  return std::ranges::count(words, word) > 0;
}

// With or without a unit. An address is made of these too, and the scrubber then moves it.
bool is_quantity(std::string_view word) {
  static const auto units = split("k m g kb mb gb b s ms us");
  if (word.starts_with("0x")) return parse_number<uint16_t>(word.substr(2), 16).has_value();
  const size_t digits = word.find_first_not_of("0123456789");
  return digits == std::string_view::npos ||
         (digits > 0 && std::ranges::count(units, word.substr(digits)) > 0);
}

// Those of devices and interfaces, in lower case. The rest of a report keeps them too.
std::set<std::string> hardware_names(Snapshot& snapshot) {
  std::set<std::string> names;
  for_each_part<std::string>(snapshot, [&](std::string_view field, const std::string& text) {
    if (field == "device" || field == "rdma_devices" || field == "interface") {
      names.insert(lower_case(text));
    }
  });
  return names;
}

// The scrubber is sure of a path only from its first slash to the first blank or bracket.
std::string safe_entries_of(std::string_view search_path) {
  std::vector<std::string> entries;
  for (const std::string_view entry : split(search_path, ":")) {
    const bool is_library =
        entry.starts_with("lib") && contains(entry, ".so") && !contains(entry, "/");
    const bool is_safe = (entry.starts_with('/') || entry == "." || is_library) &&
                         entry.find_first_of(kPathEnds) == std::string_view::npos;
    entries.emplace_back(is_safe ? entry : kHidden);
  }
  return join(entries, ":");
}

// Whether it is known to identify nobody, once the scrubber has been over it.
bool is_safe_value(std::string_view value, const std::set<std::string>& hardware) {
  const std::string lowered = lower_case(value);
  return std::ranges::all_of(split(lowered, ",:^"), [&](std::string_view item) {
    return hardware.contains(std::string(item)) || is_word_of_settings(item) ||
           std::ranges::all_of(split(item, "-./"), is_quantity);
  });
}

bool is_well_known(std::string_view process) {
  return names_a_launcher(process) || names_a_daemon(process) || process == "ssh";
}

void add_names_in(LaunchProcess& process, Scrubber& scrubber) {
  if (!is_address_literal(process.host)) scrubber.add_host(process.host);
  if (process.role == LaunchRole::other) scrubber.add_path(process.process.name);
  for (const ProcessState& child : process.children) {
    if (!is_well_known(child.name)) scrubber.add_path(child.name);
  }
  // A step's name is its program's, or whatever its owner has called it.
  for (std::string& step : process.steps_ahead) {
    step = std::string(trim(split_once(step, '(').first));
  }
}

}  // namespace

// Reports do not say so themselves, but no kernel has such a boot id. A node that never joined has
// none at all.
bool is_anonymized(const Snapshot& snapshot) {
  return std::ranges::any_of(snapshot.nodes, [](const NodeRecord& node) {
    return node.facts.boot_id.starts_with("machine");
  });
}

Snapshot anonymize(Snapshot snapshot) {
  Scrubber scrubber;
  for (const NodeRecord& node : snapshot.nodes) scrubber.add_host(node.name);
  scrubber.add_host(snapshot.own_hostname);
  for (NodeRecord& node : snapshot.nodes) {
    scrubber.add_host(node.facts.hostname);
    scrubber.add_user(node.facts.user);
    add_what_ssh_named(scrubber, node.login.said);
    if (!is_address_literal(node.login.callback)) scrubber.add_host(node.login.callback);
    for (LaunchProcess& each : node.launch_processes) add_names_in(each, scrubber);
    const auto& command = node.login.command;
    const auto option = std::ranges::find(command, "-l");
    if (command.end() - option > 1) scrubber.add_user(option[1]);
    // A site's own ssh options can name anything.
    node.login.command = {node.login.local ? "minirun" : "ssh", node.name};
    if (!node.login.remote_shell.empty()) node.login.remote_shell = "rsh " + node.name;
  }
  for_each_part<Blockage>(snapshot, [&](std::string_view /*field*/, const Blockage& blockage) {
    if (!blockage.holder_name.empty()) scrubber.add_path(blockage.holder_name);
    if (blockage.object.starts_with('/')) scrubber.add_path(blockage.object);
  });
  snapshot.settings.ssh = "ssh";
  snapshot.settings.remote_shell.clear();
  snapshot.job_id.clear();
  if (snapshot.mode == Mode::watch) snapshot.sought.clear();
  for (Program& program : snapshot.programs) {
    program.arguments.resize(std::min<size_t>(program.arguments.size(), 1));
    for (std::string& name : program.arguments) {
      if (is_well_known(name)) {
        name = std::string(base_name(name));
      } else {
        scrubber.add_path(name);
      }
    }
  }
  const std::set<std::string> hardware = hardware_names(snapshot);
  rewrite_variables(snapshot, [&](std::string_view name, std::string_view value) {
    if (is_search_variable(name)) return safe_entries_of(value);
    return is_safe_value(value, hardware) ? std::string(value) : kHidden;
  });
  for_each_part<std::string>(snapshot, [&](std::string_view field, const std::string& text) {
    const bool is_path = field == "path" || field == "directory" || field == "program" ||
                         field == "module" || field == "file" || field == "library" ||
                         field == "launcher" || field == "needed_by" || field == "script";
    if (is_path && (contains(text, "/") || !is_well_known(text))) scrubber.add_path(text);
  });
  for_each_part<std::string>(snapshot, [&](std::string_view /*field*/, const std::string& text) {
    scrubber.learn_from(text);
  });

  for_each_part<std::string>(snapshot, [&](std::string_view field, std::string& text) {
    if (field == "boot_id" || field == "network_id") {
      text = scrubber.alias("machine", text);
    } else if (!is_ours(field)) {
      text = scrubber.scrub(text);
    }
  });
  return snapshot;
}

}  // namespace minimpi
