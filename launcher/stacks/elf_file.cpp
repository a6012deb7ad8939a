#include "launcher/stacks/elf_file.hpp"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fmt/ranges.h>

#include <filesystem>

#include "common/text.hpp"

namespace minimpi {

ElfFile::ElfFile(const std::string& path)
    : path_(path), file_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  elf_version(EV_CURRENT);
  if (file_) elf_.reset(elf_begin(file_.get(), ELF_C_READ_MMAP, nullptr));
}

Elf_Data* ElfFile::section(std::string_view name, GElf_Shdr& header) const {
  size_t names = 0;
  if (elf_getshdrstrndx(elf_.get(), &names) != 0) return nullptr;
  for (Elf_Scn* next = nullptr; (next = elf_nextscn(elf_.get(), next)) != nullptr;) {
    const char* own =
        gelf_getshdr(next, &header) ? elf_strptr(elf_.get(), names, header.sh_name) : nullptr;
    if (own != nullptr && own == name) return elf_getdata(next, nullptr);
  }
  return nullptr;
}

std::string_view ElfFile::contents_of(std::string_view name) const {
  GElf_Shdr header{};
  const Elf_Data* data = section(name, header);
  if (data == nullptr || data->d_buf == nullptr) return {};
  return {static_cast<const char*>(data->d_buf), data->d_size};
}

std::vector<std::string> ElfFile::search_path(int64_t tag) const {
  const std::string origin = std::filesystem::weakly_canonical(path_).parent_path();
  std::vector<std::string> lists = dynamic_strings(tag);
  for (std::string& list : lists) {
    list = replace_all(replace_all(list, "${ORIGIN}", origin), "$ORIGIN", origin);
  }
  return lists;
}

std::vector<std::string> ElfFile::dynamic_strings(int64_t tag) const {
  std::vector<std::string> names;
  GElf_Shdr header{};
  Elf_Data* data = section(".dynamic", header);
  GElf_Dyn entry{};
  for (int i = 0; gelf_getdyn(data, i, &entry) != nullptr; ++i) {
    if (entry.d_tag != tag) continue;
    if (const char* name = elf_strptr(elf_.get(), header.sh_link, entry.d_un.d_val)) {
      names.emplace_back(name);
    }
  }
  return names;
}

std::string ElfFile::soname() const { return join(dynamic_strings(DT_SONAME), ""); }

std::vector<std::string> ElfFile::comments() const {
  const auto texts = split(contents_of(".comment"), {"\0", 1});
  return {texts.begin(), texts.end()};
}

std::string ElfFile::build_id() const {
  const void* bytes = nullptr;
  const ssize_t size = dwelf_elf_gnu_build_id(elf_.get(), &bytes);
  if (size <= 0) return elf_ ? fmt::format("{} B", lseek(file_.get(), 0, SEEK_END)) : "";
  return fmt::format("{:02x}", fmt::join(std::span(static_cast<const uint8_t*>(bytes), size), ""));
}

bool ElfFile::has_constant(std::string_view text) const {
  const std::string_view constants = contents_of(".rodata");
  return !constants.empty() &&
         memmem(constants.data(), constants.size(), text.data(), text.size()) != nullptr;
}

template <class Visit>
void ElfFile::for_each_symbol(std::string_view table, Visit visit) const {
  GElf_Shdr header{};
  Elf_Data* data = section(table, header);
  GElf_Sym symbol{};
  for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; ++i) {
    const char* name = elf_strptr(elf_.get(), header.sh_link, symbol.st_name);
    if (name != nullptr && symbol.st_shndx != SHN_UNDEF) visit(std::string_view(name), symbol);
  }
}

std::string ElfFile::constant_beginning(std::string_view prefix) const {
  const std::string_view constants = contents_of(".rodata");
  const size_t before = constants.find('\0' + std::string(prefix));
  if (before == std::string_view::npos) return {};
  return std::string(split_once(constants.substr(before + 1), '\0').first);
}

std::string ElfFile::text_at_symbol(std::string_view name) const {
  std::string text;
  for (const char* table : {".dynsym", ".symtab"}) {
    for_each_symbol(table, [&](std::string_view own, const GElf_Sym& symbol) {
      GElf_Shdr header{};
      if (own != name || name.empty() ||
          gelf_getshdr(elf_getscn(elf_.get(), symbol.st_shndx), &header) == nullptr) {
        return;
      }
      text.assign(std::min<size_t>(symbol.st_size, 200), '\0');
      const auto offset = static_cast<off_t>(header.sh_offset + symbol.st_value - header.sh_addr);
      if (pread(file_.get(), text.data(), text.size(), offset) < 0) text.clear();
    });
  }
  return std::string(trim(split_once(text, '\0').first));
}

std::optional<uint64_t> ElfFile::address_of(std::string_view name, uint64_t start) const {
  GElf_Phdr first{};
  for (int i = 0; first.p_type != PT_LOAD; ++i) {
    if (gelf_getphdr(elf_.get(), i, &first) == nullptr) return std::nullopt;
  }
  std::optional<uint64_t> address;
  for (const char* table : {".dynsym", ".symtab"}) {
    if (address) break;
    for_each_symbol(table, [&](std::string_view own, const GElf_Sym& symbol) {
      if (own == name) address = start + symbol.st_value - (first.p_vaddr - first.p_offset);
    });
  }
  return address;
}

std::vector<std::string> ElfFile::exported_among(std::span<const char* const> names) const {
  std::vector<std::string> found;
  for_each_symbol(".dynsym", [&](std::string_view own, const GElf_Sym& /*symbol*/) {
    if (std::ranges::count(names, own) > 0) found.emplace_back(own);
  });
  return found;
}

std::vector<std::string> ElfFile::mpi_symbols(Linkage linkage) const {
  constexpr GElf_Versym kHidden = 0x8000;
  GElf_Shdr header{};
  Elf_Data* versions = section(".gnu.version", header);
  Elf_Data* symbols = section(".dynsym", header);
  std::vector<std::string> found;
  GElf_Sym symbol{};
  for (int i = 0; gelf_getsym(symbols, i, &symbol) != nullptr; ++i) {
    const char* name = elf_strptr(elf_.get(), header.sh_link, symbol.st_name);
    if (name == nullptr) continue;
    const char* stem = name + (name[0] == 'P' || name[0] == 'p' ? 1 : 0);
    if (strncasecmp(stem, "MPI_", 4) != 0 && strncasecmp(stem, "MPIX_", 5) != 0) continue;
    const bool imported = symbol.st_shndx == SHN_UNDEF;
    if (imported && GELF_ST_BIND(symbol.st_info) == STB_WEAK) continue;
    GElf_Versym version = 0;
    gelf_getversym(versions, i, &version);
    const Linkage defined = (version & kHidden) != 0 ? Linkage::hidden_version : Linkage::exported;
    if ((imported ? Linkage::required : defined) == linkage) found.emplace_back(name);
  }
  return found;
}

}  // namespace minimpi
