#include "diagnosis/model/network_words.hpp"

#include <fmt/format.h>

#include "common/text.hpp"

namespace minimpi {
namespace {

struct Words {
  void add_if(bool wanted, std::string_view name, const auto& value) {
    if (wanted) all.push_back(fmt::format("{}={}", name, value));
  }
  std::vector<std::string> all;
};

bool asks_for_tcp(const Settings& options) { return options.transport == TransportChoice::tcp; }

}  // namespace

bool asks_for_verbs(const Settings& options) {
  return options.transport == TransportChoice::verbs ||
         (!options.device.empty() && !asks_for_tcp(options));
}

std::vector<std::string> minimpi_words(const Settings& options) {
  Words words;
  words.add_if(asks_for_tcp(options), "MINIMPI_TRANSPORT", "tcp");
  words.add_if(!options.interface.empty(), "MINIMPI_INTERFACE", options.interface);
  words.add_if(!options.device.empty(), "MINIMPI_DEVICE", options.device);
  words.add_if(options.gid_index.has_value(), "MINIMPI_GID_INDEX", options.gid_index.value_or(0));
  words.add_if(options.traffic_class.has_value(), "MINIMPI_TRAFFIC_CLASS",
               options.traffic_class.value_or(0));
  words.add_if(options.connect != ConnectMethod::automatic, "MINIMPI_CONNECT",
               name_of(options.connect));
  words.add_if(options.mtu.has_value(), "MINIMPI_MTU", options.mtu.value_or(0));
  words.add_if(options.first_tcp_port != 0, "MINIMPI_TCP_PORTS",
               fmt::format("{}-{}", options.first_tcp_port, options.last_tcp_port));
  return words.all;
}

// It may be built on any of these.
std::vector<std::string> mpich_words(const Settings& options) {
  std::vector<std::string> words;
  for (const NetworkWords of_device : {ucx_words, libfabric_words, nemesis_words}) {
    std::ranges::move(of_device(options), std::back_inserter(words));
  }
  return words;
}

std::vector<std::string> nemesis_words(const Settings& options) {
  Words words;
  words.add_if(!options.interface.empty(), "MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE",
               options.interface);
  words.add_if(options.first_tcp_port != 0, "MPIR_CVAR_CH3_PORT_RANGE",
               fmt::format("{}:{}", options.first_tcp_port, options.last_tcp_port));
  return words.all;
}

// Its verbs channel has no TCP, and always sends with traffic class 0.
std::vector<std::string> mvapich2_words(const Settings& options) {
  Words words;
  words.add_if(!options.device.empty(), "MV2_IBA_HCA", options.device);
  words.add_if(options.port.has_value(), "MV2_DEFAULT_PORT", options.port.value_or(0));
  words.add_if(options.gid_index.has_value(), "MV2_DEFAULT_GID_INDEX",
               options.gid_index.value_or(0));
  words.add_if(options.mtu.has_value(), "MV2_DEFAULT_MTU",
               fmt::format("IBV_MTU_{}", options.mtu.value_or(0)));
  words.add_if(options.pkey.has_value(), "MV2_DEFAULT_PKEY",
               fmt::format("{:#06x}", options.pkey.value_or(0)));
  words.add_if(options.service_level.has_value(), "MV2_DEFAULT_SERVICE_LEVEL",
               options.service_level.value_or(0));
  words.add_if(options.connect != ConnectMethod::automatic, "MV2_USE_RDMA_CM",
               options.connect == ConnectMethod::cm ? 1 : 0);
  return words.all;
}

std::vector<std::string> ucx_words(const Settings& options) {
  std::vector<std::string> devices;
  if (!options.interface.empty()) devices.push_back(options.interface);
  if (!options.device.empty() && asks_for_verbs(options)) {
    devices.push_back(fmt::format("{}:{}", options.device, options.port.value_or(1)));
  }
  Words words;
  words.add_if(asks_for_tcp(options), "UCX_TLS", "tcp,sm,self");
  words.add_if(asks_for_verbs(options), "UCX_TLS", "ib,sm,self");
  words.add_if(!devices.empty(), "UCX_NET_DEVICES", join(devices, ","));
  words.add_if(options.gid_index.has_value(), "UCX_IB_GID_INDEX", options.gid_index.value_or(0));
  words.add_if(options.traffic_class.has_value(), "UCX_IB_TRAFFIC_CLASS",
               options.traffic_class.value_or(0));
  words.add_if(options.service_level.has_value(), "UCX_IB_SL", options.service_level.value_or(0));
  words.add_if(options.first_tcp_port != 0, "UCX_TCP_PORT_RANGE",
               fmt::format("{}-{}", options.first_tcp_port, options.last_tcp_port));
  return words.all;
}

std::vector<std::string> libfabric_words(const Settings& options) {
  Words words;
  words.add_if(asks_for_tcp(options), "FI_PROVIDER", "tcp");
  words.add_if(asks_for_verbs(options), "FI_PROVIDER", "verbs");
  words.add_if(!options.device.empty(), "FI_VERBS_DEVICE_NAME", options.device);
  words.add_if(options.gid_index.has_value(), "FI_VERBS_GID_IDX", options.gid_index.value_or(0));
  words.add_if(!options.interface.empty(), "FI_TCP_IFACE", options.interface);
  words.add_if(options.first_tcp_port != 0, "FI_TCP_PORT_LOW_RANGE", options.first_tcp_port);
  words.add_if(options.first_tcp_port != 0, "FI_TCP_PORT_HIGH_RANGE", options.last_tcp_port);
  return words.all;
}

// Its own name for the provider prevails over libfabric's.
std::vector<std::string> intel_mpi_words(const Settings& options) {
  std::vector<std::string> words = libfabric_words(options);
  for (std::string& word : words) word = replace_all(word, "FI_PROVIDER=", "I_MPI_OFI_PROVIDER=");
  return words;
}

// It has TCP of its own, and leaves RDMA to UCX, which it would choose only for Mellanox's
// adapters.
std::vector<std::string> open_mpi_words(const Settings& options) {
  Words words{asks_for_verbs(options) ? ucx_words(options) : std::vector<std::string>{}};
  words.add_if(asks_for_verbs(options), "OMPI_MCA_pml", "ucx");
  words.add_if(asks_for_verbs(options), "OMPI_MCA_pml_ucx_tls", "any");
  words.add_if(asks_for_verbs(options), "OMPI_MCA_pml_ucx_devices", "any");
  words.add_if(asks_for_tcp(options), "OMPI_MCA_pml", "ob1");
  words.add_if(asks_for_tcp(options), "OMPI_MCA_btl", "tcp,vader,self");
  words.add_if(!options.interface.empty(), "OMPI_MCA_btl_tcp_if_include", options.interface);
  words.add_if(options.first_tcp_port != 0, "OMPI_MCA_btl_tcp_port_min_v4", options.first_tcp_port);
  words.add_if(options.first_tcp_port != 0, "OMPI_MCA_btl_tcp_port_range_v4",
               options.last_tcp_port - options.first_tcp_port + 1);
  return words.all;
}

}  // namespace minimpi
