// An intrusive list, so that queueing a request allocates nothing.
#pragma once

namespace minimpi {

template <class T>
struct Hook {
  T* next;
  T* previous;
};

template <class T, Hook<T> T::*Member>
class List {
 public:
  void push_back(T& item) {
    item.*Member = {nullptr, last_};
    (last_ != nullptr ? (last_->*Member).next : first_) = &item;
    last_ = &item;
  }

  void remove(T& item) {
    const auto [next, previous] = item.*Member;
    (previous != nullptr ? (previous->*Member).next : first_) = next;
    (next != nullptr ? (next->*Member).previous : last_) = previous;
  }

  template <class Predicate>
  [[nodiscard]] T* find(Predicate wanted) const {
    T* item = first_;
    while (item != nullptr && !wanted(*item)) item = (item->*Member).next;
    return item;
  }

  [[nodiscard]] T* front() const { return first_; }

 private:
  T* first_ = nullptr;
  T* last_ = nullptr;
};

}  // namespace minimpi
