// A rank's life as a table of named phases, so that a hang is always in one of them.
#pragma once

#include <array>

#include "common/clock.hpp"
#include "common/fields.hpp"

namespace minimpi {

MINIMPI_ENUM(Phase, login, agent, exec, load, reach_init, init, open_devices, exchange, connect,
             verify, ready, finalize, finished)

struct PhaseInfo {
  std::string_view doing;  // completes "the rank is ..."
  bool runs_user_code;     // where a busy rank gets kBusyPatience times as long
};

inline constexpr std::array<PhaseInfo, 13> kPhases{{
    {"waiting for the ssh login (login)", false},
    {"waiting for its agent to start it (agent)", false},
    {"being started (exec)", false},
    {"loading, or in a wrapper (load)", true},
    {"before MPI_Init (reach MPI_Init)", true},
    {"in MPI_Init", false},  // of a library that does not tell the next four apart
    {"in MPI_Init (open devices)", false},
    {"in MPI_Init (exchange addresses)", false},
    {"in MPI_Init (connect)", false},
    {"in MPI_Init (verify)", false},
    {"running", true},
    {"in MPI_Finalize", false},
    {"past MPI_Finalize", true},
}};
static_assert(kPhases.size() == static_cast<size_t>(Phase::finished) + 1);

constexpr const PhaseInfo& info(Phase phase) { return kPhases[static_cast<size_t>(phase)]; }

constexpr bool inside_init(Phase phase) { return phase >= Phase::init && phase < Phase::ready; }

}  // namespace minimpi
