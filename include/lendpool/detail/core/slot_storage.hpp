// The storage policy, as the core sees it.
#pragma once

#include <cstddef>

#include "../cache/slot.hpp"

namespace lendpool::detail {

class slot_storage {
 public:
  virtual void put(slot& s) noexcept = 0;
  virtual slot& take() noexcept = 0;
  /// `preference` points to the storage's `preference_type`.
  virtual slot& take_preferred(const void* preference) noexcept = 0;
  virtual void remove(slot& s) noexcept = 0;
  virtual void reserve(std::size_t count) = 0;
  /// If true, the storage must not hold an object while a hook uses that object.
  virtual bool reads_objects() const noexcept = 0;

 protected:
  ~slot_storage() = default;
};

}  // namespace lendpool::detail
