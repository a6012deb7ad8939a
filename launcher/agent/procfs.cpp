#include "launcher/agent/procfs.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <sys/utsname.h>

#include <csignal>
#include <filesystem>

#include "common/build_id.hpp"
#include "common/environment.hpp"
#include "common/fd.hpp"
#include "common/machine.hpp"
#include "common/text.hpp"
#include "diagnosis/model/steering_variables.hpp"
#include "launcher/agent/resources.hpp"
#include "launcher/spawn/process.hpp"
#include "launcher/stacks/process_root.hpp"

namespace minimpi {
namespace {

// Freeing a large address space takes a while.
constexpr Seconds kTimeToDie = 5;

struct Stat {
  std::string name;
  std::string state;
  pid_t parent;
  Seconds cpu_seconds;
  uint64_t resident_bytes;
};

std::optional<Stat> read_stat(pid_t pid, std::string_view file = "stat") {
  const std::string text = proc_file(pid, file);
  // The name may itself hold spaces and parentheses.
  const size_t open = text.find('(');
  const size_t close = text.rfind(')');
  if (close == std::string::npos) return std::nullopt;
  const auto fields = split(std::string_view(text).substr(close + 1));
  const auto number = [&](size_t field) {
    return parse_number<int64_t>(fields.at(field - 3)).value_or(0);
  };
  const auto ticks = static_cast<double>(number(14) + number(15) + number(16) + number(17));
  return Stat{text.substr(open + 1, close - open - 1), std::string(fields.at(0)),
              static_cast<pid_t>(number(4)), ticks / static_cast<double>(sysconf(_SC_CLK_TCK)),
              static_cast<uint64_t>(number(24) * sysconf(_SC_PAGESIZE))};
}

// The nearest ancestor that is not merely passing its limits on.
std::string starting_daemon() {
  constexpr std::array<std::string_view, 8> kBetween{"minirun", "sh",   "bash", "dash",
                                                     "zsh",     "tcsh", "env",  "timeout"};
  auto ancestor = read_stat(getppid());
  while (ancestor && std::ranges::count(kBetween, ancestor->name) > 0) {
    ancestor = read_stat(ancestor->parent);
  }
  return ancestor ? ancestor->name : "";
}

std::string kernel_setting(const std::string& name) {
  return std::string(trim(read_file("/proc/sys/kernel/" + name).value_or("")));
}

std::optional<Stat> tracer_of(pid_t pid) {
  return read_stat(parse_number<pid_t>(status_field(pid, "TracerPid:")).value_or(0));
}

// Our own workers pause a process to take its stack, and that is no evidence about it. But if such
// a tracer is idle, as under --trace, it is a signal that has stopped the process.
const char* state_of_tracee(pid_t pid) {
  const auto tracer = tracer_of(pid);
  if (tracer && tracer->parent != getpid()) return "t";
  return tracer && tracer->state == "S" ? "T" : "R";
}

// Of rchar and wchar, which /proc lists first.
uint64_t io_counter(std::string_view io, size_t index) {
  const auto words = split(io);
  return words.size() > 3 ? parse_number<uint64_t>(words[2 * index + 1]).value_or(0) : 0;
}

// True if any child is still alive.
bool reap_children() {
  pid_t reaped = 0;
  while ((reaped = waitpid(-1, nullptr, WNOHANG)) > 0) {
  }
  return reaped == 0;
}

}  // namespace

std::string proc_file(pid_t pid, std::string_view name) {
  return read_file(fmt::format("/proc/{}/{}", pid, name)).value_or("");
}

std::string proc_link(pid_t pid, std::string_view name) {
  std::error_code unknown;
  return std::filesystem::read_symlink(fmt::format("/proc/{}/{}", pid, name), unknown);
}

std::string status_field(pid_t pid, std::string_view name) {
  const std::string status = proc_file(pid, "status");
  for (const std::string_view line : split(status, "\n")) {
    if (line.starts_with(name)) return std::string(trim(line.substr(name.size())));
  }
  return {};
}

std::vector<std::string> command_of(pid_t pid) { return strings_in(proc_file(pid, "cmdline")); }

std::optional<ProcessState> describe_process(pid_t pid) {
  auto stat = read_stat(pid);
  if (!stat) return std::nullopt;
  if (stat->state == "t") stat->state = state_of_tracee(pid);
  const std::string channel = proc_file(pid, "wchan");
  return ProcessState{pid,
                      stat->name,
                      stat->state,
                      channel == "0" ? "" : channel,
                      stat->cpu_seconds,
                      io_counter(proc_file(pid, "io"), 0),
                      stat->resident_bytes};
}

uint64_t bytes_read_and_written(pid_t pid) {
  const std::string io = proc_file(pid, "io");
  return io_counter(io, 0) + io_counter(io, 1);
}

bool is_traced_by_another(pid_t pid) {
  const auto tracer = tracer_of(pid);
  return tracer && tracer->parent != getpid();
}

std::vector<ThreadState> threads_of(pid_t pid) {
  std::vector<ThreadState> threads;
  for (const std::string& id : names_in(fmt::format("/proc/{}/task", pid))) {
    if (const auto stat = read_stat(pid, "task/" + id + "/stat")) {
      threads.push_back({parse_number<pid_t>(id).value_or(0), stat->state, stat->cpu_seconds});
    }
  }
  return threads;
}

std::vector<std::string> open_files(pid_t pid) {
  std::vector<std::string> files = names_in(fmt::format("/proc/{}/fd", pid));
  for (std::string& file : files) file = proc_link(pid, fmt::format("fd/{}", file));
  return files;
}

bool descends_from(pid_t pid, pid_t ancestor) {
  auto process = read_stat(pid);
  while (process && process->parent != ancestor) process = read_stat(process->parent);
  return process.has_value();
}

std::vector<pid_t> family_of(pid_t pid) {
  std::vector<pid_t> family{pid};
  for (size_t i = 0; i < family.size(); ++i) {
    for (const std::string& thread : names_in(fmt::format("/proc/{}/task", family[i]))) {
      const std::string children = proc_file(family[i], "task/" + thread + "/children");
      for (const std::string_view child : split(children)) {
        family.push_back(parse_number<pid_t>(child).value());
      }
    }
  }
  return family;
}

ProcessTree::ProcessTree() {
  for (const std::string& name : names_in("/proc")) {
    const auto pid = parse_number<pid_t>(name);
    if (const auto stat = pid ? read_stat(*pid) : std::nullopt) {
      children_.emplace(stat->parent, *pid);
      parents_[*pid] = stat->parent;
    }
  }
}

std::vector<pid_t> ProcessTree::children(pid_t parent) const {
  std::vector<pid_t> found;
  const auto [first, last] = children_.equal_range(parent);
  for (auto child = first; child != last; ++child) found.push_back(child->second);
  return found;
}

pid_t ProcessTree::parent(pid_t child) const {
  const auto found = parents_.find(child);
  return found != parents_.end() ? found->second : 0;
}

// With hidepid, /proc does not show the daemon that has started a user's first process.
std::vector<pid_t> ProcessTree::all() const {
  std::vector<pid_t> found;
  for (const auto& [pid, parent] : parents_) {
    if (parents_.contains(parent)) continue;
    found.push_back(pid);
    std::ranges::copy(descendants(pid), std::back_inserter(found));
  }
  return found;
}

std::vector<pid_t> ProcessTree::descendants(pid_t ancestor) const {
  std::vector<pid_t> found{ancestor};
  for (size_t i = 0; i < found.size(); ++i) {
    std::ranges::copy(children(found[i]), std::back_inserter(found));
  }
  found.erase(found.begin());
  return found;
}

std::vector<ProcessState> kill_descendants() {
  // Over and over, because orphans come to us, and a process may fork as it is being killed.
  const Seconds deadline = now() + kTimeToDie;
  for (useconds_t pause = 500; reap_children(); pause = std::min(pause * 2, 100'000U)) {
    const std::vector<pid_t> living = ProcessTree().descendants(getpid());
    if (now() > deadline) {
      std::vector<ProcessState> survivors;
      for (const pid_t pid : living) {
        if (const auto process = describe_process(pid)) survivors.push_back(*process);
      }
      return survivors;
    }
    for (const pid_t pid : living) kill(pid, SIGKILL);
    usleep(pause);
  }
  return {};
}

std::vector<std::string> mapped_code(pid_t pid) {
  const std::string maps = proc_file(pid, "maps");
  std::vector<std::string> files;
  for (const std::string_view line : split(maps, "\n")) {
    const size_t path = line.find('/');
    if (path == std::string_view::npos || !contains(line.substr(0, path), " r-xp ")) continue;
    if (files.empty() || files.back() != line.substr(path)) files.emplace_back(line.substr(path));
  }
  const ProcessRoot root(pid);
  for (std::string& file : files) file = root.inside(file);
  // The loader works down from the top of the address space.
  std::ranges::reverse(files);
  return files;
}

int usable_processors() {
  std::array<cpu_set_t, 8> allowed{};
  sched_getaffinity(0, sizeof allowed, allowed.data());
  return CPU_COUNT_S(sizeof allowed, allowed.data());
}

NodeFacts describe_node() {
  std::vector<std::string> devices = names_in("/sys/class/infiniband");
  std::ranges::sort(devices);
  utsname system{};
  uname(&system);
  return {.hostname = system.nodename,
          .kernel = system.release,
          .boot_id = own_boot_id(),
          .network_id = own_network_id(),
          .processors = usable_processors(),
          .user = variable_or_empty("USER"),
          .agent_build = build_id_at(nullptr),
          .started_by = starting_daemon(),
          .ssh_client = std::string(split_once(variable_or_empty("SSH_CONNECTION"), ' ').first),
          .ptrace_scope = parse_number<int>(kernel_setting("yama/ptrace_scope")).value_or(0),
          .shm = space_in_dev_shm(),
          .interfaces = interface_addresses(),
          .rdma_devices = devices,
          .variables = steering_variables(variables_of_this_process())};
}

}  // namespace minimpi
