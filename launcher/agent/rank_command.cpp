#include "launcher/agent/rank_command.hpp"

#include "common/codec.hpp"
#include "common/text.hpp"

namespace minimpi {
namespace {

const Program& program_of(const Launch& launch, int rank) {
  for (const Program& program : launch.programs) {
    if (rank < program.ranks) return program;
    rank -= program.ranks;
  }
  throw ProtocolError("a rank has no program");
}

void set_variable(std::string_view name, std::string_view value) {
  setenv(std::string(name).c_str(), std::string(value).c_str(), 1);
}

void set_variables(const std::vector<std::string>& assignments) {
  for (const std::string& assignment : assignments) {
    const auto [name, value] = split_once(assignment, '=');
    set_variable(name, value);
  }
}

void set_environment(const Launch& launch, const Program& program, const RankSeat& seat) {
  // An enclosing launcher's, which would send a program of another MPI to the wrong server.
  std::vector<std::string> stale;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name = split_once(*entry, '=').first;
    if (name.starts_with("PMI_") || name.starts_with("PMIX_")) stale.emplace_back(name);
  }
  for (const std::string& name : stale) unsetenv(name.c_str());

  set_variable("GFORTRAN_UNBUFFERED_PRECONNECTED", "y");
  set_variables(launch.environment);
  set_variable("PWD", program.directory);
  set_variables(program.environment);
  set_variable(kAgentVariable, seat.agent_socket);
  set_variable(kSecretVariable, {launch.secret.data(), launch.secret.size()});

  // Each also under Hydra's name, which wrapper scripts already use.
  const auto set_number = [](const char* ours, const char* hydras, auto number) {
    for (const char* name : {ours, hydras}) set_variable(name, std::to_string(number));
  };
  set_number(kRankVariable, "PMI_RANK", seat.rank);
  set_number("MINIMPI_SIZE", "PMI_SIZE", launch.roster.node_of_rank.size());
  set_number("MINIMPI_LOCAL_RANK", "MPI_LOCALRANKID", seat.local_rank);
  set_number("MINIMPI_LOCAL_SIZE", "MPI_LOCALNRANKS", seat.local_ranks);
}

}  // namespace

Command rank_command(const Launch& launch, const RankSeat& seat, const std::array<Fd, 3>& streams) {
  const Program& program = program_of(launch, seat.rank);
  return {.arguments = program.arguments,
          .standard_streams = {streams[0].get(), streams[1].get(), streams[2].get()},
          .prepare = [&launch, &program, seat] {
            checked(chdir(program.directory.c_str()), "chdir", program.directory);
            set_environment(launch, program, seat);
            set_limit(RLIMIT_NOFILE, seat.descriptors);
            bind_to(seat.processors);
          },
          .search_working_directory = true};
}

}  // namespace minimpi
