#include "launcher/stacks/process_root.hpp"

#include <fmt/format.h>

#include <deque>
#include <filesystem>

namespace minimpi {

ProcessRoot::ProcessRoot(pid_t pid) {
  const std::filesystem::path process = fmt::format("/proc/{}", pid);
  std::error_code gone;
  const auto mounts = std::filesystem::read_symlink(process / "ns/mnt", gone);
  const std::string root = std::filesystem::read_symlink(process / "root", gone);
  if (gone) return;
  if (root != "/") listed_as_ = root;
  if (root != "/" || mounts != std::filesystem::read_symlink("/proc/self/ns/mnt", gone)) {
    way_in_ = process / "root";
  }
}

std::string ProcessRoot::inside(const std::string& listed) const {
  return listed.starts_with(listed_as_ + "/") ? listed.substr(listed_as_.size()) : listed;
}

// A container may have been given a file from outside, as it is the recorder.
std::string ProcessRoot::reach_mapped(const std::string& listed) const {
  const std::string path = reach(inside(listed));
  std::error_code missing;
  return listed.starts_with('/') && std::filesystem::exists(path, missing) ? path : listed;
}

std::string ProcessRoot::resolve(const std::string& path) const {
  constexpr int kMostLinks = 40;  // as in the kernel
  if (!path.starts_with('/')) return path;
  std::filesystem::path resolved = "/";
  std::deque<std::filesystem::path> rest;
  const auto put_first = [&](const std::filesystem::path& more) {
    rest.insert(rest.begin(), more.begin(), more.end());
  };
  put_first(path);
  for (int links = 0; !rest.empty() && links < kMostLinks;) {
    const std::filesystem::path next = (resolved / rest.front()).lexically_normal();
    rest.pop_front();
    std::error_code is_no_link;
    put_first(std::filesystem::read_symlink(reach(next), is_no_link));
    if (is_no_link) resolved = next;
    links += is_no_link ? 0 : 1;
  }
  return resolved;
}

bool ProcessRoot::is_container() const {
  std::error_code gone;
  return !way_in_.empty() && !std::filesystem::equivalent(way_in_, "/", gone) && !gone;
}

}  // namespace minimpi
