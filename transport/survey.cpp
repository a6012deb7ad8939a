#include "transport/survey.hpp"

#include <algorithm>

#include "common/fd.hpp"
#include "common/text.hpp"
#include "transport/network.hpp"

namespace minimpi {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> entries(const fs::path& directory) {
  std::error_code absent;
  std::vector<fs::path> paths(fs::directory_iterator(directory, absent), {});
  std::ranges::sort(paths);
  return paths;
}

// "4: ACTIVE" is ACTIVE.
std::string attribute(const fs::path& file) {
  const std::string content = read_file(file).value_or("");
  return std::string(trim(std::string_view(content).substr(content.find(':') + 1)));
}

int hex_attribute(const fs::path& file) {
  return parse_number<int>(replace_all(attribute(file), "0x", ""), 16).value_or(0);
}

Fabric fabric_of(const fs::path& device, const fs::path& port) {
  if (attribute(device / "node_type") == "RNIC") return Fabric::iwarp;
  return attribute(port / "link_layer") == "Ethernet" ? Fabric::roce : Fabric::infiniband;
}

std::string device_node_of(const fs::path& sysfs, const std::string& device) {
  for (const fs::path& node : entries(sysfs / "class/infiniband_verbs")) {
    if (attribute(node / "ibdev") == device) return "/dev/infiniband" / node.filename();
  }
  return {};
}

}  // namespace

std::vector<RdmaPort> kernel_ports(const fs::path& sysfs) {
  std::vector<RdmaPort> ports;
  for (const fs::path& device : entries(sysfs / "class/infiniband")) {
    for (const fs::path& port : entries(device / "ports")) {
      const std::string rate = attribute(port / "rate");
      ports.push_back({
          .device = device.filename(),
          .number = parse_number<int>(port.filename().native()).value_or(0),
          .fabric = fabric_of(device, port),
          .state = attribute(port / "state"),
          .physical_state = attribute(port / "phys_state"),
          .lid = hex_attribute(port / "lid"),
          .sm_lid = hex_attribute(port / "sm_lid"),
          .gigabits = parse_number<double>(split_once(rate, ' ').first).value_or(0),
          .device_node = device_node_of(sysfs, device.filename()),
      });
    }
  }
  return ports;
}

std::vector<std::string> pci_adapters(const fs::path& sysfs) {
  std::vector<std::string> adapters;
  for (const fs::path& device : entries(sysfs / "bus/pci/devices")) {
    // InfiniBand as a network controller, and as a serial bus.
    const int kind = hex_attribute(device / "class") >> 8;
    if (kind == 0x0207 || kind == 0x0c06) adapters.push_back(device.filename());
  }
  return adapters;
}

// The kernel's mask is of 32-bit words, the highest first. hwloc reads the same file.
bool is_local_to(const std::string& device, const cpu_set_t& processors, const fs::path& sysfs) {
  const std::string mask = attribute(sysfs / "class/infiniband" / device / "device/local_cpus");
  const auto words = split(mask, ",");
  for (size_t id = 0; id < std::min<size_t>(32 * words.size(), CPU_SETSIZE); ++id) {
    const auto word = parse_number<uint32_t>(words[words.size() - 1 - id / 32], 16).value_or(0);
    if ((word >> id % 32 & 1) != 0 && CPU_ISSET(id, &processors)) return true;
  }
  return false;
}

Inventory survey(const Settings& settings, const fs::path& libraries) {
  Inventory inventory{.interfaces = interface_addresses(), .memlock = raise_limit(RLIMIT_MEMLOCK)};
  if (settings.transport == TransportChoice::tcp) return inventory;
  inventory.ports = kernel_ports();
  if (inventory.ports.empty()) {
    inventory.idle_adapters = pci_adapters();
    return inventory;
  }
  try {
    load_verbs(libraries).query(inventory);
  } catch (const FailureError& error) {
    for (RdmaPort& port : inventory.ports) port.failure = error.failure();
  }
  return inventory;
}

}  // namespace minimpi
