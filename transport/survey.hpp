// Takes a node's inventory. Driver calls can hang, so a watcher does this only in a child.
#pragma once

#include <sched.h>

#include <filesystem>

#include "common/settings.hpp"
#include "transport/inventory.hpp"

namespace minimpi {

// The ports that the kernel knows, with what sysfs says of them.
std::vector<RdmaPort> kernel_ports(const std::filesystem::path& sysfs = "/sys");

// The PCI addresses of InfiniBand adapters.
std::vector<std::string> pci_adapters(const std::filesystem::path& sysfs = "/sys");

// `libraries` is the directory that holds the verbs module.
Inventory survey(const Settings& settings, const std::filesystem::path& libraries);

// The adapter hangs off the same NUMA node as one of these processors.
bool is_local_to(const std::string& device, const cpu_set_t& processors,
                 const std::filesystem::path& sysfs = "/sys");

}  // namespace minimpi
