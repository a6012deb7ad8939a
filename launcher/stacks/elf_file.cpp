#include "launcher/stacks/elf_file.hpp"

#include <fcntl.h>

#include "common/text.hpp"

namespace minimpi {

ElfFile::ElfFile(const std::string& path)
    : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  elf_version(EV_CURRENT);
  if (file_) elf_.reset(elf_begin(file_.get(), ELF_C_READ, nullptr));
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

std::vector<std::string> ElfFile::needed_libraries() const {
  std::vector<std::string> names;
  GElf_Shdr header{};
  Elf_Data* data = section(".dynamic", header);
  GElf_Dyn entry{};
  for (int i = 0; gelf_getdyn(data, i, &entry) != nullptr; ++i) {
    if (entry.d_tag != DT_NEEDED) continue;
    if (const char* name = elf_strptr(elf_.get(), header.sh_link, entry.d_un.d_val)) {
      names.emplace_back(name);
    }
  }
  return names;
}

std::vector<std::string> ElfFile::comments() const {
  GElf_Shdr header{};
  const Elf_Data* data = section(".comment", header);
  if (data == nullptr || data->d_buf == nullptr) return {};
  const auto texts = split({static_cast<const char*>(data->d_buf), data->d_size}, {"\0", 1});
  return {texts.begin(), texts.end()};
}

}  // namespace minimpi
