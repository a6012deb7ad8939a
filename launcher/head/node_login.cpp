#include "launcher/head/node_login.hpp"

#include "common/environment.hpp"
#include "common/machine.hpp"
#include "common/text.hpp"
#include "diagnosis/model/scheduler_table.hpp"
#include "launcher/agent/call_head.hpp"
#include "launcher/head/login.hpp"

namespace minimpi {
namespace {

// The pause doubles each time, so that all of them together take 3 to 6 s.
constexpr int kMostRetries = 6;
constexpr Seconds kFirstPause = 0.05;
// With no connection by then, a firewall is taken to drop ssh.
constexpr Seconds kTimeToReachSshd = 2;

}  // namespace

NodeLogin::NodeLogin(Session& session, Host host, const Settings& settings,
                     std::vector<std::string> agent, EventLoop& loop)
    : session_(session),
      host_(std::move(host)),
      settings_(settings),
      agent_(std::move(agent)),
      loop_(loop) {
  if (!settings.remote_shell.empty() && !session.record().login.local) {
    shell_ = {words_of(settings.remote_shell, "remote-shell")};
    shell_->words.push_back(host_.user.empty() ? host_.spelling
                                               : host_.user + "@" + host_.spelling);
  }
}

void NodeLogin::watch() {
  const LoginState& login = session_.record().login;
  if (session_.stopping() && !session_.record().joined()) {
    session_.disconnect();
    listener_.reset();
    return process_.reset();
  }
  if (may_use_scheduler_shell() && login.stage == LoginStage::started &&
      login.seconds > kTimeToReachSshd) {
    use_scheduler_shell();
  }
  if (loop_.time() >= start_at_) start();
  if (listener_ && !session_.record().agent) listener_->watch(loop_);
  if (process_) process_->watch();
}

std::vector<std::string> NodeLogin::command() {
  if (session_.record().login.local) return agent_;
  if (!shell_) return ssh_command(host_, settings_, agent_);

  std::vector<std::string> remote = agent_;
  if (const std::string& variable = shell_->secret_variable; !variable.empty()) {
    listener_.emplace(variable_or_empty(variable.c_str()), PortRange{},
                      [this](std::string_view /*node*/, Fd line) {
                        if (std::exchange(has_called_, true)) return;
                        listener_->admit(line);
                        session_.connect(Channel(std::move(line)));
                      });
    remote.insert(remote.begin(),
                  {"/usr/bin/env", fmt::format("{}={} {} {} {}", kHeadVariable, own_hostname(),
                                               listener_->port(), host_.name, variable)});
  }
  if (shell_->takes_a_line) remote = {shell_command(remote)};
  remote.insert(remote.begin(), shell_->words.begin(), shell_->words.end());
  return remote;
}

void NodeLogin::start() try {
  start_at_ = kForever;
  session_.begin(command());
  LoginState& login = session_.record().login;
  // A site's own command may have a password among its arguments.
  if (shell_) {
    login.remote_shell = settings_.remote_shell.empty()
                             ? shell_command(shell_->words)
                             : shell_command({shell_->words.front(), shell_->words.back()});
  }
  const bool may_prompt = settings_.interactive_login && !login.local;
  const auto prepare = [this] {
    if (listener_) setenv(kCallSecretVariable, listener_->secret().c_str(), 1);
  };
  process_.emplace(
      Command{
          .arguments = login.command,
          .apart = may_prompt ? Apart::not_at_all : Apart::session,
          .prepare = prepare,
          // A scheduler may end the whole job if one of its tasks is killed, as Grid Engine does.
          .is_left_to_end = shell_ && settings_.remote_shell.empty()},
      loop_,
      LoginProcess::Handlers{
          [this](std::string_view line) { note_login_line(session_.record().login, line); },
          [this](Exit exit, std::optional<Failure> failure) {
            on_exit(exit, std::move(failure));
          }});
  if (!listener_) {
    session_.connect(Channel(std::move(process_->output), std::move(process_->input)));
  }
} catch (const FailureError& error) {
  // It may be the command itself that could not be made.
  const std::vector<std::string>& tried = session_.record().login.command;
  session_.begin(tried.empty() ? std::vector<std::string>{"minirun"} : tried);
  session_.end(Exit{127}, error.failure());
}

// The archive of --stage needs a shell that passes its input on.
bool NodeLogin::may_use_scheduler_shell() const {
  return host_.scheduler_shell && !shell_ && !session_.record().login.local &&
         (!settings_.stage || host_.scheduler_shell->secret_variable.empty());
}

void NodeLogin::use_scheduler_shell() {
  session_.disconnect();
  session_.restart_clock();
  shell_ = host_.scheduler_shell;
  start_at_ = 0;
}

void NodeLogin::on_exit(Exit exit, std::optional<Failure> exec_failure) {
  if (listener_ && !exec_failure) return session_.end_soon(exit);
  session_.disconnect();
  LoginState& login = session_.record().login;
  if (!shell_ && was_turned_away(login) && login.retries < kMostRetries &&
      !may_use_scheduler_shell()) {
    // At random, so that logins that were turned away together do not come back together.
    const double spread = 1 + static_cast<double>(random_number() % 100) / 100;
    start_at_ = loop_.time() + kFirstPause * (1 << login.retries++) * spread;
  } else if (login.stage < LoginStage::authenticated && may_use_scheduler_shell()) {
    use_scheduler_shell();
  } else {
    session_.end(exit, std::move(exec_failure));
  }
}

}  // namespace minimpi
