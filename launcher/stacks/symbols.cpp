#include "launcher/stacks/symbols.hpp"

#include <cxxabi.h>
#include <dwarf.h>

#include <filesystem>
#include <map>

#include "common/text.hpp"
#include "launcher/stacks/elf_file.hpp"
#include "launcher/stacks/mpi_library.hpp"

namespace minimpi {
namespace {

// Without parameters or template arguments, which can fill a screen.
std::string function_name(const char* symbol) {
  if (symbol == nullptr) return {};
  const std::string bare(split_once(symbol, '@').first);
  const Owned<char, std::free> demangled(
      bare.starts_with("_Z") ? abi::__cxa_demangle(bare.c_str(), nullptr, nullptr, nullptr)
                             : nullptr);
  const std::string name =
      demangled ? replace_all(demangled.get(), "(anonymous namespace)::", "") : bare;
  return name.substr(0, name.find_first_of("(<"));
}

// Frames come innermost first, so the last of MPI's is the one that the program called.
void note_mpi_call(Stack& stack) {
  const Frame& frame = stack.frames.back();
  std::string_view name = frame.function;
  if (name.starts_with("PMPI_")) name.remove_prefix(1);
  const bool named = name.starts_with("MPI_");
  if (!named && !is_mpi_library(frame.module)) return;
  stack.frames_in_call = static_cast<int>(stack.frames.size());
  if (named || stack.call.empty()) stack.call = named ? name : "an MPI call";
}

// Clang writes no index of its units' addresses, and libdw looks nowhere else.
Dwarf_Die* unit_at(Dwfl_Module* module, Dwarf_Addr address, Dwarf_Addr& bias) {
  Dwarf_Die* unit = dwfl_module_addrdie(module, address, &bias);
  if (unit != nullptr && dwarf_haspc(unit, address - bias) == 1) return unit;
  for (unit = nullptr; (unit = dwfl_module_nextcu(module, unit, &bias)) != nullptr;) {
    if (dwarf_haspc(unit, address - bias) == 1) break;
  }
  return unit;
}

// Moves the frame's line out to where the library's inline functions were called.
void leave_inlined_code(Dwarf_Die* unit, Dwarf_Addr address, Frame& frame) {
  Dwarf_Die* found = nullptr;
  if (dwarf_getscopes(unit, address, &found) <= 0) return;
  const Owned<Dwarf_Die, std::free> innermost(found);
  // Those went on through the inline function's definition, and these go through its callers.
  const int count = dwarf_getscopes_die(innermost.get(), &found);
  if (count <= 0) return;
  const Owned<Dwarf_Die, std::free> scopes(found);
  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(unit, &files, nullptr);
  for (Dwarf_Die& scope : std::span(scopes.get(), count)) {
    const auto number = [&](unsigned name) {
      Dwarf_Attribute attribute{};
      Dwarf_Word value = 0;
      dwarf_formudata(dwarf_attr(&scope, name, &attribute), &value);
      return value;
    };
    if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine) continue;
    const char* file = dwarf_filesrc(files, number(DW_AT_call_file), nullptr, nullptr);
    if (file == nullptr || is_librarys_header(file)) continue;
    frame.file = file;
    frame.line = static_cast<int>(number(DW_AT_call_line));
    return;
  }
}

std::string compiler_of(Dwarf_Die* unit, const std::string& path) {
  Dwarf_Attribute attribute{};
  const char* producer = dwarf_formstring(dwarf_attr(unit, DW_AT_producer, &attribute));
  return producer != nullptr ? producer : join(ElfFile(path).comments(), "; ");
}

int find_elf_in_root(Dwfl_Module* module, void** root, const char* name, Dwarf_Addr base,
                     char** file, Elf** elf) {
  const std::string path = static_cast<const ProcessRoot*>(*root)->reach_mapped(name);
  return dwfl_linux_proc_find_elf(module, root, path.c_str(), base, file, elf);
}

}  // namespace

DwflSession begin_dwfl() {
  unsetenv("DEBUGINFOD_URLS");
  static const Dwfl_Callbacks callbacks{.find_elf = find_elf_in_root,
                                        .find_debuginfo = dwfl_standard_find_debuginfo};
  return DwflSession(checked(dwfl_begin(&callbacks), "dwfl_begin"));
}

void report_process(Dwfl* session, pid_t pid, const ProcessRoot& root) {
  dwfl_linux_proc_report(session, pid);
  dwfl_report_end(session, nullptr, nullptr);
  const auto give_root = [](Dwfl_Module* /*module*/, void** own, const char* /*name*/,
                            Dwarf_Addr /*start*/, void* given) -> int {
    *own = given;
    return DWARF_CB_OK;
  };
  dwfl_getmodules(session, give_root, const_cast<ProcessRoot*>(&root), 0);
}

void add_frame(Stack& stack, Dwfl_Module* module, Dwarf_Addr address, Detail detail,
               const ProcessRoot& root) {
  if (!stack.frames.empty() && stack.frames.back().function == "main") return;
  Frame& frame = stack.frames.emplace_back();
  if (module == nullptr) return;
  Dwarf_Addr bias = 0;
  dwfl_module_getelf(module, &bias);
  frame.module = root.inside(
      dwfl_module_info(module, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr));
  frame.offset = address - bias;
  frame.function = function_name(dwfl_module_addrname(module, address));
  note_mpi_call(stack);
  if (base_name(frame.module) == "minimpi-recorder.so") {
    stack.frames.pop_back();
    stack.frames_in_call = std::min(stack.frames_in_call, static_cast<int>(stack.frames.size()));
    return;
  }
  if (detail == Detail::functions) return;
  // The C library is where abort() and memcpy() are, but seldom where the fault is; and its debug
  // information takes longer to load than all the rest.
  if (contains(frame.module, "/libc.so") || contains(frame.module, "/ld-linux")) return;
  Dwarf_Die* unit = unit_at(module, address, bias);
  Dwarf_Line* line = unit != nullptr ? dwarf_getsrc_die(unit, address - bias) : nullptr;
  if (const char* file = dwarf_linesrc(line, nullptr, nullptr)) {
    frame.file = file;
    dwarf_lineno(line, &frame.line);
    if (is_librarys_header(frame.file)) leave_inlined_code(unit, address - bias, frame);
  }
  if (stack.innermost_module.empty()) {
    stack.innermost_module = frame.module;
    stack.compiler = compiler_of(unit, root.reach(frame.module));
  }
}

Stack name_frames(const std::vector<Frame>& recorded, const ProcessRoot& root) {
  std::map<std::string, std::pair<DwflSession, Dwfl_Module*>> files;
  Stack stack;
  for (const Frame& frame : recorded) {
    if (frame.module.empty() && !frame.file.empty()) {
      stack.frames.push_back(frame);  // Python's
      continue;
    }
    if (frame.module.starts_with("/proc/self/fd/")) continue;  // the recorder, in a container
    auto& [session, module] = files[frame.module];
    if (!session) {
      session = begin_dwfl();
      const std::string name = root.resolve(frame.module);
      module = dwfl_report_elf(session.get(), name.c_str(), root.reach(name).c_str(), -1, 0, true);
      dwfl_report_end(session.get(), nullptr, nullptr);
    }
    add_frame(stack, module, frame.offset, Detail::lines, root);
  }
  attribute_frames(stack.frames);
  return stack;
}

}  // namespace minimpi
