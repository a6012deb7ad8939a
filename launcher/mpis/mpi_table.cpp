#include "launcher/mpis/mpi_table.hpp"

#include "common/text.hpp"
#include "launcher/mpis/network_words.hpp"

namespace minimpi {
namespace {

std::string minirun_options(const Settings& wanted) {
  std::vector<std::string> words;
  if (wanted.transport == TransportChoice::tcp) words.emplace_back("--transport tcp");
  if (!wanted.interface.empty()) words.push_back("--interface " + wanted.interface);
  if (!wanted.device.empty()) words.push_back("--device " + wanted.device);
  if (wanted.gid_index) words.push_back(fmt::format("--gid-index {}", *wanted.gid_index));
  if (wanted.mtu) words.push_back(fmt::format("--mtu {}", *wanted.mtu));
  if (wanted.first_tcp_port != 0) {
    words.push_back(fmt::format("--tcp-ports {}-{}", wanted.first_tcp_port, wanted.last_tcp_port));
  }
  return join(words, " ");
}

// MPICH may be built on either.
std::string ucx_and_libfabric_variables(const Settings& wanted) {
  std::vector<std::string> words = ucx_words(wanted);
  std::ranges::move(libfabric_words(wanted), std::back_inserter(words));
  return join(words, " ");
}

template <NetworkWords Words>
std::string variables(const Settings& wanted) {
  return join(Words(wanted), " ");
}

constexpr ComplaintForm kMpichComplaints[] = {
    {Complaint::error, "UCX  ERROR", ""},
    {Complaint::error, "Fatal error in ", "error stack"},
    {Complaint::error, "Fatal error in ", "Abort("},
    {Complaint::abort_requested, "application called MPI_Abort(", ""},
    {Complaint::assertion, "Assertion failed in file ", ""},
    {Complaint::assertion, "Assertion `", "' failed"}};
constexpr std::string_view kMpichFailures[] = {"UCX  ERROR", "Init", "Other MPI error",
                                               "Internal MPI error", "Unknown error"};

constexpr ComplaintForm kOpenMpiComplaints[] = {
    {Complaint::error, "UCX  ERROR", ""},
    {Complaint::error, "*** An error occurred in MPI_", ""},
    {Complaint::error, "*** MPI_ERR_", ": "},
    {Complaint::error, "connect() to ", " failed"},
    {Complaint::abort_requested, "MPI_ABORT was invoked on rank ", "in communicator"},
    {Complaint::assertion, "Assertion `", "' failed"}};
constexpr std::string_view kOpenMpiFailures[] = {
    "UCX  ERROR",    "connect() to ",   "MPI_Init",     "MPI_ERR_INTERN",
    "MPI_ERR_OTHER", "MPI_ERR_UNKNOWN", "MPI_ERR_PROC_"};

constexpr MpiRow kMpis[] = {
    {.name = "minimpi",
     .soname = "libminimpi.so",
     .words_for = minirun_options,
     .spins_while_waiting = false,
     .fails_with_its_peers = false},
    {.name = "Open MPI",
     .soname = "libmpi.so.40",
     .version_symbol = "ompi_version_string",
     .words_for = variables<open_mpi_words>,
     .complaints = kOpenMpiComplaints,
     .own_failures = kOpenMpiFailures,
     .launcher = &kOpenMpiLauncher},
    // Its MPII_Version_string is that of the MPICH from which it was forked.
    {.name = "Intel MPI",
     .signature = "Intel(R) MPI Library",
     .version_prefix = "2021.",
     .words_for = variables<intel_mpi_words>,
     .complaints = kMpichComplaints,
     .own_failures = kMpichFailures,
     .launcher = &kIntelHydra},
    {.name = "MVAPICH",
     .signature = "MVAPICH Version:",
     .version_symbol = "MPII_Version_string",
     .words_for = ucx_and_libfabric_variables,
     .complaints = kMpichComplaints,
     .own_failures = kMpichFailures,
     .launcher = &kHydra},
    {.name = "MPICH",
     .version_symbol = "MPII_Version_string",
     .words_for = ucx_and_libfabric_variables,
     .complaints = kMpichComplaints,
     .own_failures = kMpichFailures,
     .launcher = &kHydra},
};

}  // namespace

std::span<const MpiRow> mpi_table() { return kMpis; }

const MpiRow& minimpi_row() { return kMpis[0]; }

const MpiRow& row_named_in(std::string_view version) {
  const auto* row = std::ranges::find_if(
      kMpis, [&](const MpiRow& each) { return version.starts_with(each.name); });
  return row != std::end(kMpis) ? *row : mpi_table().back();
}

}  // namespace minimpi
