#include "launcher/report/scrubber.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/text.hpp"
#include "transport/address.hpp"

namespace minimpi {
namespace {

constexpr std::string_view kWordLetters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:";
constexpr std::string_view kPathEnds = " \t\r\n'\":,;()[]<>";

// The same on every system, and part of the evidence.
bool is_common_name(std::string_view name) {
  constexpr std::array<std::string_view, 22> kNames{".",
                                                    "..",
                                                    "usr",
                                                    "lib",
                                                    "lib64",
                                                    "bin",
                                                    "sbin",
                                                    "etc",
                                                    "dev",
                                                    "proc",
                                                    "sys",
                                                    "tmp",
                                                    "opt",
                                                    "home",
                                                    "local",
                                                    "infiniband",
                                                    "libibverbs",
                                                    "libibverbs.d",
                                                    "x86_64-linux-gnu",
                                                    "aarch64-linux-gnu",
                                                    "minirun",
                                                    "minimpi-verbs.so"};
  return std::ranges::count(kNames, name) > 0 || name.starts_with("uverbs") ||
         (name.starts_with("lib") && contains(name, ".so"));
}

// A MAC address or a GUID: six or four groups of hexadecimal digits.
bool is_hardware_address(const std::string& word) {
  const bool shaped = (word.size() == 17 && std::ranges::count(word, ':') == 5) ||
                      (word.size() == 19 && std::ranges::count(word, ':') == 3) ||
                      (word.size() == 18 && word.starts_with("0x"));
  return shaped && lower_case(word).find_first_not_of("0123456789abcdef:x") == std::string::npos;
}

}  // namespace

std::string Scrubber::alias(const std::string& kind, const std::string& original) {
  if (original.empty()) return {};
  auto& known = aliases_[kind];
  return known.try_emplace(original, kind + std::to_string(known.size() + 1)).first->second;
}

void Scrubber::add_host(const std::string& name) {
  const std::string lowered = lower_case(name);
  if (lowered.empty() || lowered == "localhost" || contains(name, ":") ||
      is_address_literal(name)) {
    return;
  }
  const std::string replacement = words_.try_emplace(lowered, alias("host", lowered)).first->second;
  if (const auto [first, domain] = split_once(lowered, '.'); !domain.empty()) {
    words_.try_emplace(std::string(first), replacement);
    words_.try_emplace(std::string(domain), alias("domain", std::string(domain)));
  }
}

void Scrubber::add_user(const std::string& name) {
  if (!name.empty() && name != "root") words_.try_emplace(lower_case(name), alias("user", name));
}

void Scrubber::add_path(const std::string& path) {
  for (size_t end = path.size(); end != std::string::npos && end > 0;
       end = path.rfind('/', end - 1)) {
    if (path.find_first_of(kPathEnds) < end) spaced_paths_.insert(path.substr(0, end));
  }
  const std::string last = path.substr(path.rfind('/') + 1);
  if (last.size() > 2 && !is_common_name(last)) {
    words_.try_emplace(lower_case(last), alias("path", last));
  }
}

std::string Scrubber::scrub_path(std::string_view path) {
  std::vector<std::string> parts;
  for (const std::string_view part : split(path, "/")) {
    parts.push_back(is_common_name(part) ? std::string(part) : alias("path", std::string(part)));
  }
  return (path.starts_with('/') ? "/" : "") + join(parts, "/");
}

// Each bit is flipped, or not, by a keyed function of the bits before it. The first are kept, so
// that an address stays of its kind.
std::string Scrubber::scrub_address(const std::string& literal) {
  SocketAddress address(literal);
  const bool v4 = address.family() == AF_INET;
  if (literal.starts_with("127.") || literal == "::1" || literal == "::" || literal == "0.0.0.0") {
    return literal;
  }
  auto* octets =
      v4 ? reinterpret_cast<uint8_t*>(&reinterpret_cast<sockaddr_in*>(address.data())->sin_addr)
         : reinterpret_cast<sockaddr_in6*>(address.data())->sin6_addr.s6_addr;
  const int kept = v4 ? 8 : address.link_local() ? 64 : 16;
  std::string history = std::to_string(key_);
  for (int bit = 0; bit < (v4 ? 32 : 128); ++bit) {
    const auto mask = static_cast<uint8_t>(0x80 >> bit % 8);
    // The first is always flipped, so that no address maps to itself.
    const bool flip = bit == kept || (bit > kept && std::hash<std::string>()(history) % 2 == 1);
    history += (octets[bit / 8] & mask) != 0 ? '1' : '0';
    if (flip) octets[bit / 8] ^= mask;
  }
  return (v4 && contains(literal, ":") ? "::ffff:" : "") + address.text();
}

std::string Scrubber::scrub_word(const std::string& word) {
  if (is_address_literal(word)) return scrub_address(word);
  if (is_hardware_address(word)) return alias("guid", word);
  if (const auto known = words_.find(lower_case(word)); known != words_.end()) return known->second;
  // Perhaps punctuation has stuck to it, or it is host:port or host.domain. Cut at the last colon
  // or, failing that, at the first dot; a final dot goes first of all.
  const size_t cut = word.ends_with('.')   ? word.size() - 1
                     : contains(word, ":") ? word.rfind(':')
                                           : word.find_first_of(".-_");
  if (cut == std::string::npos || word.size() > 512) return word;
  return scrub_word(word.substr(0, cut)) + word[cut] + scrub_word(word.substr(cut + 1));
}

// The length of the path that `text` starts with; 0 if it does not.
size_t Scrubber::path_length(std::string_view text) const {
  size_t known = 0;
  for (const std::string& path : spaced_paths_) {
    if (text.starts_with(path)) known = std::max(known, path.size());
  }
  const bool looks_like_one =
      (text.starts_with('/') && text.find_first_of(kPathEnds) > 1 && text.size() > 1) ||
      text.starts_with("./");
  return known > 0 || looks_like_one ? std::min(text.find_first_of(kPathEnds, known), text.size())
                                     : 0;
}

std::string Scrubber::scrub(std::string_view text) {
  std::string clean;
  while (!text.empty()) {
    size_t length = std::min(text.find_first_not_of(kWordLetters), text.size());
    if (const size_t path = path_length(text)) {
      clean += scrub_path(text.substr(0, length = path));
    } else if (text.starts_with("SHA256:")) {
      clean += alias(
          "fingerprint",
          std::string(text.substr(0, length = std::min(text.find_first_of(kBlanks), text.size()))));
    } else {
      clean += length > 0 ? scrub_word(std::string(text.substr(0, length)))
                          : std::string(text.substr(0, length = 1));
    }
    text.remove_prefix(length);
  }
  return clean;
}

}  // namespace minimpi
