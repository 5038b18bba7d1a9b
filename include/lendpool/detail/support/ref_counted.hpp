// Intrusive reference counting, for state that several threads own together.
#pragma once

#include <cstdint>
#include <memory>

#include "../platform/atomic.hpp"
#include "assert.hpp"

namespace lendpool::detail {

/// The base of an object that is made with `new`, and deleted with its last reference.
class ref_counted {
 public:
  ref_counted(const ref_counted&) = delete;
  ref_counted& operator=(const ref_counted&) = delete;

  /// Adds a reference. Another reference must keep the object alive during the call.
  void retain() noexcept {
    [[maybe_unused]] const auto before = references_.fetch_add(1, std::memory_order_relaxed);
    LENDPOOL_ASSERT(before > 0, "an object that is being deleted gets no new reference");
  }
  LENDPOOL_NOINLINE void release() noexcept {
    const auto before = references_.fetch_sub(1, std::memory_order_acq_rel);
    LENDPOOL_ASSERT(before > 0, "each reference is released once");
    if (before == 1) delete this;
  }

 protected:
  explicit ref_counted(std::uint32_t references) noexcept : references_(references) {}
  virtual ~ref_counted() = default;

 private:
  atomic<std::uint32_t> references_;
};

struct release_reference {
  void operator()(ref_counted* object) const noexcept { object->release(); }
};

/// Owns one reference.
template <class T>
using ref_ptr = std::unique_ptr<T, release_reference>;

template <class T>
ref_ptr<T> new_reference(T& object) noexcept {
  object.retain();
  return ref_ptr<T>{&object};
}

}  // namespace lendpool::detail
