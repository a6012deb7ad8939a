// The command that starts an agent on a host, and what ssh's chatter says of its progress.
#pragma once

#include "launcher/diagnosis/snapshot.hpp"
#include "launcher/hosts/host.hpp"

namespace minimpi {

// Decided without looking up any name. When in doubt it is not, since ssh works either way.
bool is_this_machine(const Host& host, const Snapshot& snapshot);
std::string own_hostname();

std::vector<std::string> local_agent_command();
std::vector<std::string> remote_agent_command(const Host& host, const Settings& settings);

// Takes one line of standard error: ssh's trace advances the stage, and anything else is kept.
void note_login_line(LoginState& login, std::string_view line);

}  // namespace minimpi
