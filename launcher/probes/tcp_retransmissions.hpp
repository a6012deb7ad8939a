// What TCP has had to send again.
#pragma once

namespace minimpi {

// Segments, on all of this process's connections. Those that the peer turned out to have do not
// count: they show a late acknowledgement, and no loss.
int tcp_retransmissions();

}  // namespace minimpi
