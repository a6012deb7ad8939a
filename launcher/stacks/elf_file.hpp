// What a program or library says of itself. Anything unreadable says nothing.
#pragma once

#include <gelf.h>

#include <vector>

#include "common/fd.hpp"

namespace minimpi {

class ElfFile {
 public:
  explicit ElfFile(const std::string& path);

  [[nodiscard]] std::vector<std::string> needed_libraries() const;
  // Compilers sign their work here.
  [[nodiscard]] std::vector<std::string> comments() const;

 private:
  [[nodiscard]] Elf_Data* section(std::string_view name, GElf_Shdr& header) const;

  Fd file_;
  Owned<Elf, elf_end> elf_;
};

}  // namespace minimpi
