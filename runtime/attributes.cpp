#include "runtime/attributes.hpp"

#include <algorithm>

namespace minimpi {
namespace {

constexpr int kWidthOfAddress = 1;

void check_callback(int result, const char* which) {
  if (result == MPI_SUCCESS) return;
  reject(as_error_class(result), "an attribute's {} function returned {}", which, result);
}

}  // namespace

int Keyval::call_on_copy(MPI_Comm owner, void* value, void** copy, int* flag) const {
  if (copy_proxy == nullptr) return on_copy(owner, handle, extra_state, value, copy, flag);
  return copy_proxy(on_copy, owner, handle, extra_state, kWidthOfAddress, value, copy, flag);
}

int Keyval::call_on_delete(MPI_Comm owner, void* value) const {
  if (delete_proxy == nullptr) return on_delete(owner, handle, value, extra_state);
  return delete_proxy(on_delete, owner, handle, kWidthOfAddress, value, extra_state);
}

int Keys::add(Keyval keyval) {
  for (auto next = freed_.begin(); next != freed_.end();) {
    const auto handle = next++;
    if (!is_gone(*handle)) continue;
    table_.remove(*handle);
    freed_.erase(handle);
  }
  const Key key = std::make_shared<Keyval>(keyval);
  table_.add(key->handle, key);
  return key->handle;
}

Key Keys::at(int handle) const {
  if (is_gone(handle)) table_.reject_handle(handle, "keyval");
  return table_.at(handle, "keyval");
}

void Keys::free(int handle) { freed_.insert(at(handle)->handle); }

bool Keys::is_gone(int handle) const {
  return freed_.contains(handle) && table_.find(handle)->use_count() == 1;
}

std::optional<void*> Attributes::get(const Key& key) const {
  const auto found = std::ranges::find(attributes_, key, &Attribute::key);
  return found == attributes_.end() ? std::nullopt : std::optional(found->value);
}

void Attributes::set(MPI_Comm owner, const Key& key, void* value) {
  erase(owner, key);
  attributes_.push_back({key, value});
}

void Attributes::erase(MPI_Comm owner, const Key& key) {
  const std::optional<void*> value = get(key);
  if (!value) return;
  if (key->on_delete != nullptr) {
    check_callback(key->call_on_delete(owner, *value), "delete");
  }
  std::erase_if(attributes_, [&](const Attribute& attribute) { return attribute.key == key; });
}

void Attributes::clear(MPI_Comm owner) {
  while (!attributes_.empty()) erase(owner, Key(attributes_.back().key));
}

void Attributes::copy_to(MPI_Comm owner, Attributes& other) const {
  for (const auto& [key, value] : std::vector(attributes_)) {
    if (key->on_copy == nullptr) continue;
    void* copy = nullptr;
    int wanted = 0;
    check_callback(key->call_on_copy(owner, value, &copy, &wanted), "copy");
    if (wanted != 0) other.attributes_.push_back({key, copy});
  }
}

}  // namespace minimpi
