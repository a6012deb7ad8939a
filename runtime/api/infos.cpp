// Making, reading and changing info objects.
#include "runtime/api/call.hpp"
#include "runtime/info.hpp"

using namespace minimpi;

namespace {

std::string_view checked_text(const char* text, const char* argument, size_t shortest,
                              size_t longest, int error_class) {
  const std::string_view whole(not_null(text, argument));
  if (whole.size() < shortest || whole.size() > longest) {
    reject(error_class, "{} has {} characters, and must have {} to {}", argument, whole.size(),
           shortest, longest);
  }
  return whole;
}

auto find_key(auto& info, const char* key) {
  return std::ranges::find(info, checked_text(key, "key", 1, MPI_MAX_INFO_KEY, MPI_ERR_INFO_KEY),
                           &InfoEntry::key);
}

// Null if the key is not set, which `flag` then says too.
const std::string* look_up(MPI_Info handle, const char* key, int* flag) {
  const Info& info = info_of(handle);
  const auto found = find_key(info, key);
  required(flag, "flag") = found != info.end();
  return *flag ? &found->value : nullptr;
}

void return_value(const std::string& text, char* value, size_t longest) {
  value[text.copy(not_null(value, "value"), longest)] = '\0';
}

}  // namespace

MINIMPI_DEFINE(Info_create)(MPI_Info* info) {
  return Call("Info_create"_name)([&] { infos().add(required(info, "info"), Info()); });
}

MINIMPI_DEFINE(Info_dup)(MPI_Info info, MPI_Info* newinfo) {
  return Call("Info_dup"_name)([&] { infos().add(required(newinfo, "newinfo"), info_of(info)); });
}

MINIMPI_DEFINE(Info_free)(MPI_Info* info) {
  return Call("Info_free"_name)([&] {
    own_info(required(info, "info"));
    infos().remove(std::exchange(*info, MPI_INFO_NULL));
  });
}

MINIMPI_DEFINE(Info_set)(MPI_Info info, const char* key, const char* value) {
  return Call("Info_set"_name)([&] {
    Info& entries = own_info(info);
    const auto found = find_key(entries, key);
    checked_text(value, "value", 0, MPI_MAX_INFO_VAL, MPI_ERR_INFO_VALUE);
    if (found == entries.end()) return entries.push_back({key, value});
    found->value = value;
  });
}

MINIMPI_DEFINE(Info_delete)(MPI_Info info, const char* key) {
  return Call("Info_delete"_name)([&] {
    Info& entries = own_info(info);
    const auto found = find_key(entries, key);
    if (found == entries.end()) reject(MPI_ERR_INFO_NOKEY, "info has no key \"{}\"", key);
    entries.erase(found);
  });
}

// `valuelen` does not count the final null character.
MINIMPI_DEFINE(Info_get)(MPI_Info info, const char* key, int valuelen, char* value, int* flag) {
  return Call("Info_get"_name)([&] {
    const size_t longest = checked_count(valuelen, "valuelen", MPI_ERR_ARG);
    if (const std::string* text = look_up(info, key, flag)) return_value(*text, value, longest);
  });
}

// `buflen` does.
MINIMPI_DEFINE(Info_get_string)
(MPI_Info info, const char* key, int* buflen, char* value, int* flag) {
  return Call("Info_get_string"_name)([&] {
    const size_t capacity = checked_count(required(buflen, "buflen"), "buflen", MPI_ERR_ARG);
    const std::string* text = look_up(info, key, flag);
    if (text == nullptr) return;
    if (capacity > 0) return_value(*text, value, capacity - 1);
    *buflen = static_cast<int>(text->size() + 1);
  });
}

MINIMPI_DEFINE(Info_get_valuelen)(MPI_Info info, const char* key, int* valuelen, int* flag) {
  return Call("Info_get_valuelen"_name)([&] {
    not_null(valuelen, "valuelen");
    if (const std::string* text = look_up(info, key, flag)) {
      *valuelen = static_cast<int>(text->size());
    }
  });
}

MINIMPI_DEFINE(Info_get_nkeys)(MPI_Info info, int* nkeys) {
  return Call("Info_get_nkeys"_name)(
      [&] { required(nkeys, "nkeys") = static_cast<int>(info_of(info).size()); });
}

MINIMPI_DEFINE(Info_get_nthkey)(MPI_Info info, int n, char* key) {
  return Call("Info_get_nthkey"_name)([&] {
    const Info& entries = info_of(info);
    if (n < 0 || n >= std::ssize(entries)) {
      reject(MPI_ERR_ARG, "n is {}, but info has {} keys", n, entries.size());
    }
    key[entries[n].key.copy(not_null(key, "key"), MPI_MAX_INFO_KEY)] = '\0';
  });
}
