// Replaces what identifies a site in free text.
#pragma once

#include <map>
#include <set>
#include <string>

#include "common/protocol.hpp"

namespace minimpi {

class Scrubber {
 public:
  // Addresses, GUIDs, fingerprints and absolute paths are recognised without being told.
  void add_host(const std::string& name);
  void add_user(const std::string& name);
  // Telling it a path lets it find that one even with spaces in it, or by its last part alone.
  void add_path(const std::string& path);

  std::string scrub(std::string_view text);
  // "host1" for the first original of that kind, and so on.
  std::string alias(const std::string& kind, const std::string& original);

 private:
  std::string scrub_path(std::string_view path);
  std::string scrub_word(const std::string& word);
  std::string scrub_address(const std::string& literal);
  [[nodiscard]] size_t path_length(std::string_view text) const;

  uint64_t key_ = random_number();
  std::map<std::string, std::map<std::string, std::string>> aliases_;  // by kind
  std::map<std::string, std::string> words_;                           // in lower case
  std::set<std::string> spaced_paths_;
};

}  // namespace minimpi
