#include "launcher/report/files.hpp"

#include <fcntl.h>

#include <filesystem>

#include "common/failure.hpp"
#include "common/fd.hpp"
#include "common/text.hpp"

namespace minimpi {

void check_writable(const std::string& path) {
  const std::filesystem::path file = std::filesystem::absolute(path);
  std::error_code ignored;
  const bool exists = std::filesystem::exists(file, ignored);
  int error = access((exists ? file : file.parent_path() / ".").c_str(), W_OK) == 0 ? 0 : errno;
  if (std::filesystem::is_directory(file, ignored)) error = EISDIR;
  if (error != 0) throw UsageError("cannot write " + printable(path) + ": " + error_text(error));
}

void save_file(const std::string& path, std::string_view content) {
  const Fd file(
      checked(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666), "open", path));
  if (!write_all(file.get(), content)) fail("write", errno, path);
}

}  // namespace minimpi
