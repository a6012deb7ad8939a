// Ranks that have ended, and should not have.
#include <csignal>

#include "launcher/diagnosis/describe.hpp"
#include "launcher/diagnosis/rules/rules.hpp"

namespace minimpi::rules {
namespace {

int fatal_signal(const RankState& rank) {
  if (rank.crash) return rank.crash->signal;
  return rank.exit ? rank.exit->signal : 0;
}

void claim_abort(Case& c, AbortCause cause, const std::string& summary, const std::string& fix) {
  for (const int rank : c.open_casualties()) {
    const RankState& state = c.state(rank);
    if (!state.abort || state.abort->cause != cause) continue;
    std::vector<Seen> seen{{state.abort->failure.text()}};
    if (state.phase != Phase::ready) seen.push_back({"it was " + whereabouts(state)});
    c.claim_rank(rank, {.summary = summary, .seen = with_background(c.job.ranks[rank], seen), .fix = fix});
  }
}

}  // namespace

void rank_crashed(Case& c) {
  for (const int rank : c.open_casualties()) {
    const RankState& state = c.state(rank);
    const int signal = fatal_signal(state);
    if (signal == 0 || state.abort) continue;
    std::vector<Seen> seen{{"it was " + whereabouts(state)}};
    if (state.crash && (signal == SIGSEGV || signal == SIGBUS)) {
      seen.push_back({fmt::format("the faulting address was {:#x}", state.crash->address)});
    }
    c.claim_rank(rank, {.summary = "<ranks> on <hosts> died of " + signal_name(signal),
                        .seen = with_background(c.job.ranks[rank], seen),
                        .fix = signal == SIGKILL ? "if nobody killed it, look for the out-of-memory killer: " +
                                                       on_node(c.job.node_of(rank), "dmesg")
                                                 : "debug the program"});
  }
}

void mpi_error(Case& c) {
  claim_abort(c, AbortCause::mpi_error, "an MPI call failed in <ranks> on <hosts>",
              "correct the call; to get error codes instead, set MPI_ERRORS_RETURN");
}

void mpi_abort(Case& c) {
  claim_abort(c, AbortCause::requested, "<ranks> on <hosts> called MPI_Abort",
              "the program chose to stop; its own output should say why");
}

void rank_failed(Case& c) {
  claim_abort(c, AbortCause::failure, "minimpi could not go on in <ranks> on <hosts>",
              "see what sets that node apart: minirun doctor -hosts <hosts>");
}

void rank_left_early(Case& c) {
  for (const int rank : c.open_casualties()) {
    const RankState& state = c.state(rank);
    const bool began = state.phase > Phase::reach_init;
    const char* when = !began ? "before MPI_Init" : inside_init(state.phase) ? "inside MPI_Init" : "without MPI_Finalize";
    const std::string fate = state.exit ? state.exit->text() : "ended, though its wrapper lives on";
    c.claim_rank(rank, {.summary = fmt::format("<ranks> on <hosts> left {}", when),
                        .seen = with_background(c.job.ranks[rank], {{fmt::format("it {}, {}", fate, whereabouts(state))}}),
                        .fix = inside_init(state.phase)
                                   ? "minimpi never exits there, so look for another library that does"
                                   : "every rank must call MPI_Init and MPI_Finalize, or else MPI_Abort"});
  }
}

}  // namespace minimpi::rules
