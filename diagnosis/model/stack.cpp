// Whose code a frame is. Nothing in a process says so, but libraries are installed in places that
// programs are not built in.
#include "diagnosis/model/stack.hpp"

#include "common/text.hpp"
#include "diagnosis/model/mpi_table.hpp"

namespace minimpi {
namespace {

// They stand between the user and any system call or MPI function, and so say nothing.
constexpr std::string_view kPlumbing =
    "libc libpthread libm libstdc++ libgcc_s libgfortran libgomp libomp libiomp5 ld mpi4py "
    "libmpifort libmpichfort "
    "libmpi_mpifh libmpi_usempif08 libmpicxx libminimpi";
// These are often linked into the program, where only the folder of their source tells them.
constexpr std::string_view kStaticLibraries =
    "petsc slepc hdf5 netcdf pnetcdf hypre trilinos scalapack fftw mumps";

// "libpetsc" of libpetsc.so.3, and "h5py" of h5py/_hl/dataset.py.
std::string_view stem_of(std::string_view path) {
  return path.substr(0, path.find_first_of("./-"));
}

// Nothing if the file is not an installed library.
std::optional<std::string_view> package_at(std::string_view path, bool is_python) {
  constexpr std::string_view kPackages = "-packages/";
  if (const size_t at = path.rfind(kPackages); at != std::string_view::npos) {
    return stem_of(path.substr(at + kPackages.size()));
  }
  if (is_python) {
    const bool is_standard = contains(path, "/lib/python3") || contains(path, "/lib64/python3") ||
                             path.starts_with("<frozen ");
    return is_standard ? std::optional("Python") : std::nullopt;
  }
  const bool is_installed =
      contains(base_name(path), ".so") && (contains(path, "/lib/") || contains(path, "/lib64/"));
  return is_installed ? std::optional(stem_of(base_name(path))) : std::nullopt;
}

std::optional<std::string_view> static_library_of(std::string_view source) {
  const std::string folders = lower_case(source.substr(0, source.rfind('/') + 1));
  for (const std::string_view name : split(kStaticLibraries)) {
    if (contains(folders, "/" + std::string(name))) return name;
  }
  return std::nullopt;
}

}  // namespace

bool is_python_interpreter(std::string_view module) {
  const std::string_view name = base_name(module);
  return name.starts_with("libpython3") || name.starts_with("python3") ||
         name.starts_with("platform-python") || name == "python";
}

bool is_librarys_header(std::string_view file) {
  return file.starts_with("/usr/include/") || contains(file, "/include/c++/");
}

void attribute_frames(std::span<Frame> frames) {
  // A program may well be kept in a folder that is named after the library that it uses.
  const auto main = std::ranges::find(frames, "main", &Frame::function);
  const auto of_main = main != frames.end() ? static_library_of(main->file) : std::nullopt;
  for (Frame& frame : frames) {
    const bool is_python = frame.module.empty();
    const std::string& path = is_python ? frame.file : frame.module;
    if (!(is_python ? !path.empty() : path.starts_with('/')) || frame.function == "_start" ||
        is_python_interpreter(frame.module) || is_mpi_library(frame.module)) {
      continue;
    }
    auto package = package_at(path, is_python);
    // A template that was not inlined.
    if (is_librarys_header(frame.file)) package = "";
    if (!package && !is_python && main != frames.end() &&
        static_library_of(frame.file) != of_main) {
      package = static_library_of(frame.file);
    }
    frame.is_users = !package;
    frame.package = package && !is_among(*package, kPlumbing) ? *package : "";
  }
}

}  // namespace minimpi
