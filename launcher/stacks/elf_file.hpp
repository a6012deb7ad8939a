// What a program or library says of itself. Anything unreadable says nothing.
#pragma once

#include <gelf.h>

#include <span>
#include <vector>

#include "common/fd.hpp"

namespace minimpi {

// required: imported, and not weakly. hidden_version: defined, but only for the loader to find.
enum class Linkage { exported, hidden_version, required };

class ElfFile {
 public:
  explicit ElfFile(const std::string& path);

  [[nodiscard]] std::vector<std::string> dynamic_strings(int64_t tag) const;
  // DT_RPATH's or DT_RUNPATH's lists, with $ORIGIN written out.
  [[nodiscard]] std::vector<std::string> search_path(int64_t tag) const;
  [[nodiscard]] std::vector<std::string> needed_libraries() const {
    return dynamic_strings(DT_NEEDED);
  }
  [[nodiscard]] std::string soname() const;
  // Compilers sign their work here.
  [[nodiscard]] std::vector<std::string> comments() const;
  // For a file without one, its size.
  [[nodiscard]] std::string build_id() const;
  [[nodiscard]] bool has_constant(std::string_view text) const;
  // The first string among its constants that begins so.
  [[nodiscard]] std::string constant_beginning(std::string_view prefix) const;
  // The string that a data symbol names.
  [[nodiscard]] std::string text_at_symbol(std::string_view name) const;
  // Where a symbol that it defines is, once the file's first byte has been mapped at `start`.
  [[nodiscard]] std::optional<uint64_t> address_of(std::string_view name, uint64_t start) const;
  [[nodiscard]] std::vector<std::string> exported_among(std::span<const char* const> names) const;
  // Its dynamic symbols that begin like MPI's, in C or in Fortran.
  [[nodiscard]] std::vector<std::string> mpi_symbols(Linkage linkage) const;

 private:
  [[nodiscard]] Elf_Data* section(std::string_view name, GElf_Shdr& header) const;
  // Empty if the section is absent or, as in a file of debug information, has no bytes in the file.
  [[nodiscard]] std::string_view contents_of(std::string_view name) const;
  // Calls visit(name, symbol) for each one that the file defines in that table.
  template <class Visit>
  void for_each_symbol(std::string_view table, Visit visit) const;

  std::string path_;
  Fd file_;
  Owned<Elf, elf_end> elf_;
};

}  // namespace minimpi
