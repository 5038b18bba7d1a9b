// An intrusive list: no operation allocates or fails.
#pragma once

#include <cstddef>

#include "assert.hpp"

namespace lendpool::detail {

template <class T>
struct links {
  T* prev = nullptr;
  T* next = nullptr;
};

template <class T, links<T> T::*Links = &T::link>
class list {
 public:
  /// The current item may be removed during a loop.
  class iterator {
   public:
    explicit iterator(T* item) noexcept : item_(item), next_(item ? next(*item) : nullptr) {}
    T& operator*() const noexcept { return *item_; }
    void operator++() noexcept { *this = iterator{next_}; }
    bool operator!=(std::nullptr_t) const noexcept { return item_ != nullptr; }

   private:
    T* item_;
    T* next_;
  };

  iterator begin() const noexcept { return iterator{front_}; }
  std::nullptr_t end() const noexcept { return nullptr; }

  bool empty() const noexcept { return front_ == nullptr; }
  T* front() const noexcept { return front_; }
  T* back() const noexcept { return back_; }
  static T* next(const T& item) noexcept { return (item.*Links).next; }
  static T* prev(const T& item) noexcept { return (item.*Links).prev; }
  /// The answer holds only if the item cannot be in another list that uses the same links.
  bool contains(const T& item) const noexcept { return prev(item) || front_ == &item; }

  /// A null `place` means the end of the list.
  void insert_before(T* place, T& item) noexcept {
    T*& before = place ? (place->*Links).prev : back_;
    item.*Links = {before, place};
    (before ? (before->*Links).next : front_) = &item;
    before = &item;
  }
  void push_back(T& item) noexcept { insert_before(nullptr, item); }

  void erase(T& item) noexcept {
    LENDPOOL_ASSERT(contains(item), "an item that is erased is in the list");
    const auto [before, behind] = item.*Links;
    (before ? (before->*Links).next : front_) = behind;
    (behind ? (behind->*Links).prev : back_) = before;
    (item.*Links).prev = nullptr;
  }
  T* pop_front() noexcept {
    T* item = front_;
    if (item) erase(*item);
    return item;
  }

  /// Takes out the last `count` items, ordered by `key(item)`.
  template <class Key>
  list take_sorted(std::size_t count, Key key) noexcept {
    list sorted;
    if (count == 0) return sorted;
    if (count == 1) {
      T& last = *back_;
      erase(last);
      sorted.push_back(last);
      return sorted;
    }
    list later = take_sorted(count / 2, key);
    list earlier = take_sorted(count - count / 2, key);
    while (count-- > 0) {
      const bool overtakes =
          !later.empty() && (earlier.empty() || key(*later.front_) < key(*earlier.front_));
      sorted.push_back(*(overtakes ? later : earlier).pop_front());
    }
    return sorted;
  }

 private:
  T* front_ = nullptr;
  T* back_ = nullptr;
};

}  // namespace lendpool::detail
