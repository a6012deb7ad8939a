#include "launcher/probes/tcp_retransmissions.hpp"

#include <linux/tcp.h>
#include <netinet/in.h>

#include <filesystem>

namespace minimpi {

int tcp_retransmissions() {
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    tcp_info info{};
    socklen_t size = sizeof info;
    getsockopt(std::stoi(entry.path().filename()), IPPROTO_TCP, TCP_INFO, &info, &size);
    if (info.tcpi_total_retrans > info.tcpi_dsack_dups) {
      count += static_cast<int>(info.tcpi_total_retrans - info.tcpi_dsack_dups);
    }
  }
  return count;
}

}  // namespace minimpi
