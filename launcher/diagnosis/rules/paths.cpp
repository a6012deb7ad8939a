// Links between nodes.
#include "launcher/diagnosis/describe.hpp"
#include "launcher/diagnosis/rules/rules.hpp"

namespace minimpi::rules {

void no_common_transport(Case& c) {
  if (!c.job.agreement) return;
  for (const int node : c.job.agreement->lacking) {
    c.claim_node(node, {.summary = "<hosts> cannot use the same network as the others",
                        .seen = {{std::string(name_of(c.job.agreement->obstacle))}},
                        .fix = "repair it, or run slowly with --transport tcp"});
  }
}

void link_failed(Case& c) {
  if (c.has_error() || c.job.finalized) return;
  for (const PendingLink& link : c.job.pending_links) {
    Claim claim{.summary = "the link between <hosts> failed", .nodes = {c.job.ranks[link.lower].node, c.job.ranks[link.higher].node}, .fix = "check the network between them"};
    bool broken = false;
    for (const auto& [rank, peer] : {std::pair(link.lower, link.higher), {link.higher, link.lower}}) {
      for (const LinkReport& report : c.state(rank).links) {
        if (report.peer != peer) continue;
        broken |= report.state == LinkState::broken;
        for (const Failure& attempt : report.attempts) claim.seen.push_back({.text = attempt.text(), .rank = rank});
      }
    }
    if (broken || link.attended_for > kStragglerTime) c.claim(claim);
  }
}

void no_rdma(Case& c) {
  const auto& agreement = c.job.agreement;
  if (!agreement || agreement->routes.empty() || agreement->routes[0].network != NetworkKind::tcp) return;
  if (c.job.settings.transport != TransportChoice::automatic) return;
  c.claim({Severity::note, "no node has an RDMA device, so the job uses TCP (--transport tcp silences this)"});
}

}  // namespace minimpi::rules
