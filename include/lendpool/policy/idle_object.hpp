// The handles through which a storage policy sees idle objects.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <type_traits>

#include "../detail/cache/slot.hpp"
#include "../detail/support/assert.hpp"

namespace lendpool {

/// Names an idle object to a storage policy. It is as cheap to copy as a pointer, and is valid from
/// the storage's `put` until its `take` or `remove`. Use it only inside the storage's members.
class idle_object {
 public:
  /// Names no object. It can only be compared and assigned to.
  idle_object() noexcept = default;
  /// For the library's own use.
  explicit idle_object(detail::slot& s) noexcept : slot_(&s) {}

  /// How often the object has been lent. It does not change while the handle is valid.
  std::uint64_t uses() const noexcept { return slot_of(*this).uses.get(); }
  /// When its create ended, on the pool's clock. Use this to order objects by age.
  time_point created_at() const noexcept {
    return detail::to_time_point(slot_of(*this).created_at);
  }
  /// The time since `created_at`. Each call reads the clock.
  duration age() const noexcept { return slot_of(*this).owner->age_of(*slot_); }
  /// The name of its endpoint or key. Empty in a pool that has neither.
  std::string_view origin() const noexcept { return slot_of(*this).owner->origin_of(*slot_); }
  /// A number that no other object of the pool has at the same time, for maps and sets.
  std::uintptr_t id() const noexcept { return reinterpret_cast<std::uintptr_t>(slot_); }

  /// Whether both name the same object.
  friend bool operator==(idle_object, idle_object) noexcept = default;

 private:
  friend detail::slot& slot_of(idle_object object) noexcept {
    LENDPOOL_ASSERT(object.slot_, "an idle_object names an object");
    return *object.slot_;
  }
  detail::slot* slot_ = nullptr;
};

/// An `idle_object` through which the object itself can be read. A storage whose `put` takes one
/// holds only objects that no hook is using.
template <class T>
requires std::is_object_v<T>
class idle : public idle_object {
 public:
  using idle_object::idle_object;

  /// The object. It does not change while the handle is valid.
  const T& operator*() const noexcept {
    return detail::object_in<T>(slot_of(static_cast<idle_object>(*this)));
  }
  /// The same, for member access.
  const T* operator->() const noexcept { return std::addressof(**this); }
};

}  // namespace lendpool
