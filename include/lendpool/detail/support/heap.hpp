// An intrusive pairing heap: no operation allocates, fails or recurses.
#pragma once

#include <utility>

#include "assert.hpp"

namespace lendpool::detail {

template <class T>
struct heap_links {
  T* child = nullptr;
  T* next = nullptr;
  /// The sibling before it, or its parent if it is the first.
  T* back = nullptr;
};

/// The least item is on top. `T` has a member `heap_link`, and `bool precedes(const T&)`.
template <class T>
class heap {
 public:
  T* top() const noexcept { return top_; }
  bool contains(const T& item) const noexcept { return item.heap_link.back || top_ == &item; }

  void push(T& item) noexcept { top_ = meld(top_, &item); }

  void erase(T& item) noexcept {
    LENDPOOL_ASSERT(contains(item), "an item that is erased is in the heap");
    const auto [child, next, back] = std::exchange(item.heap_link, {});
    if (!back) {
      top_ = meld_siblings(child);
      return;
    }
    (back->heap_link.child == &item ? back->heap_link.child : back->heap_link.next) = next;
    if (next) next->heap_link.back = back;
    top_ = meld(top_, meld_siblings(child));
  }

 private:
  /// Joins two heaps, and returns the new top.
  static T* meld(T* a, T* b) noexcept {
    if (!a || !b) return a ? a : b;
    if (b->precedes(*a)) std::swap(a, b);
    b->heap_link.back = a;
    b->heap_link.next = std::exchange(a->heap_link.child, b);
    if (b->heap_link.next) b->heap_link.next->heap_link.back = b;
    return a;
  }

  static T* take_first(T*& siblings) noexcept {
    T* first = siblings;
    if (!first) return nullptr;
    siblings = std::exchange(first->heap_link.next, nullptr);
    first->heap_link.back = nullptr;
    return first;
  }

  // In pairs from the left, and then from the right, which keeps the amortised cost logarithmic.
  static T* meld_siblings(T* siblings) noexcept {
    T* pairs = nullptr;
    while (T* first = take_first(siblings)) {
      T* pair = meld(first, take_first(siblings));
      pair->heap_link.next = std::exchange(pairs, pair);
    }
    T* root = nullptr;
    while (T* pair = take_first(pairs)) root = meld(root, pair);
    return root;
  }

  T* top_ = nullptr;
};

}  // namespace lendpool::detail
