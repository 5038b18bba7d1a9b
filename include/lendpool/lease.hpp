// One loan of one object.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <stop_token>
#include <string_view>
#include <type_traits>
#include <utility>

#include "detail/cache/slot.hpp"
#include "detail/support/assert.hpp"

namespace lendpool {

namespace detail {
struct lease_access;
}

/// Holds an object until it is destroyed or released. It may be moved to and ended on any thread,
/// and may outlive its pool. One lease is not for several threads at once. Each way of ending a
/// lease leaves it empty, and does nothing to an empty lease.
template <class T>
requires std::is_object_v<T>
class [[nodiscard]] lease {
 public:
  /// The type of the object.
  using element_type = T;

  /// An empty lease.
  lease() noexcept = default;
  /// Takes over the loan, and leaves `other` empty.
  lease(lease&& other) noexcept : slot_(std::exchange(other.slot_, nullptr)) {}
  /// Returns this lease's object, if it has one, and takes over the loan of `other`.
  lease& operator=(lease&& other) noexcept {
    lease old{std::exchange(slot_, std::exchange(other.slot_, nullptr))};
    return *this;
  }
  /// Does what `release` does.
  LENDPOOL_INLINE ~lease() { release(); }

  /// Whether the lease holds an object.
  explicit operator bool() const noexcept { return slot_ != nullptr; }
  /// The object. The lease must not be empty, and the reference is valid until the lease ends.
  T& operator*() const& noexcept { return detail::object_in<T>(held()); }
  /// The reference would outlive a temporary lease, and so reach someone else's object.
  T& operator*() const&& = delete;
  /// The same, for member access.
  T* operator->() const noexcept { return std::addressof(**this); }
  /// The object's address, or null if the lease is empty.
  T* get() const& noexcept { return slot_ ? operator->() : nullptr; }
  /// The pointer would outlive a temporary lease.
  T* get() const&& = delete;

  /// Hands the loan to a `shared_ptr`, and leaves the lease empty. The object goes back with its
  /// last owner. An empty lease gives a null pointer. If `std::bad_alloc` is thrown, the loan stays
  /// here.
  [[nodiscard]] std::shared_ptr<T> share() {
    T* object = get();
    if (!object) return nullptr;
    return {std::make_shared<lease>(std::move(*this)), object};
  }

  // What the pool knows of the object. The lease must not be empty.

  /// How often the object has been lent, this loan included.
  std::uint64_t uses() const noexcept { return held().uses.get(); }
  /// The time since the object was made. It reads the clock. An `object_pool` without a `clock`
  /// knows no time before its first reading, and counts from then.
  duration age() const noexcept { return held().owner->age_of(*slot_); }
  /// The name of the object's endpoint or key, valid until the lease ends. Empty if it has neither.
  std::string_view origin() const noexcept { return held().owner->origin_of(*slot_); }

  /// Runs `reset` on this thread, returns the object to its pool, and leaves the lease empty.
  LENDPOOL_INLINE void release() noexcept {
    if (detail::slot* s = std::exchange(slot_, nullptr)) s->owner->return_slot(*s);
  }

  /// Destroys the object instead of returning it.
  void discard() noexcept { end(detail::loan_ending::discard); }

  /// Discards the object, and makes the others of its origin pass a probe before their next loan.
  void report_broken() noexcept { end(detail::loan_ending::broken); }

  /// Returns the object, which must pass a probe before its next loan.
  void report_suspect() noexcept { end(detail::loan_ending::suspect); }

  /// Takes the object out of the pool for good, and frees its slot. No hook runs on it again.
  /// The lease must not be empty. If the object's move throws, the lease keeps the object.
  // It is a template so that `T` may be incomplete until it is called.
  template <std::same_as<T> U = T>
  requires std::move_constructible<U>
  [[nodiscard]] T detach() {
    T object(std::move(**this));
    end(detail::loan_ending::detach);
    return object;
  }

  /// Fires when this object's endpoint is marked down, or `drain` runs out of time. The loan goes
  /// on until its holder ends it.
  std::stop_token stop_token() const {
    return slot_ ? slot_->owner->stop_token_of(*slot_) : std::stop_token{};
  }

 private:
  friend struct detail::lease_access;
  explicit lease(detail::slot* s) noexcept : slot_(s) {}

  detail::slot& held() const noexcept {
    LENDPOOL_ASSERT(slot_, "an empty lease has no object");
    return *slot_;
  }
  void end(detail::loan_ending how) noexcept {
    if (detail::slot* s = std::exchange(slot_, nullptr)) s->owner->end_loan(*s, how);
  }

  detail::slot* slot_ = nullptr;
};

namespace detail {
struct lease_access {
  template <class T>
  LENDPOOL_INLINE static lease<T> adopt(slot* s) noexcept {
    return lease<T>{s};
  }
  template <class T>
  static slot* take(lease<T>&& from) noexcept {
    return std::exchange(from.slot_, nullptr);
  }
};
}  // namespace detail

}  // namespace lendpool
