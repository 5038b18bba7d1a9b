// Sends the library's atomics, fences and pauses to the checker. Include it before the library.
#pragma once

#include <pthread.h>

#include <type_traits>

#include "checker.hpp"

namespace model {

template <class T>
class atomic {
  using order = std::memory_order;

 public:
  atomic(T value = T{}) noexcept : cell_(make_cell(to_word(value))) {}
  atomic(const atomic&) = delete;
  atomic& operator=(const atomic&) = delete;

  T load(order o, const place& at = place::here()) const noexcept {
    return from_word(model::load(cell_, o, at));
  }
  void store(T value, order o, const place& at = place::here()) noexcept {
    model::store(cell_, to_word(value), o, at);
  }
  bool compare_exchange_strong(T& expected, T desired, order success, order failure,
                               const place& at = place::here()) noexcept {
    const word wanted = to_word(expected);
    const word found = compare_exchange(cell_, wanted, to_word(desired), success, failure, at);
    if (found != wanted) expected = from_word(found);
    return found == wanted;
  }
  bool compare_exchange_strong(T& expected, T desired, order o,
                               const place& at = place::here()) noexcept {
    const order failure = o == order::acq_rel   ? order::acquire
                          : o == order::release ? order::relaxed
                                                : o;
    return compare_exchange_strong(expected, desired, o, failure, at);
  }
  bool compare_exchange_weak(T& expected, T desired, order o,
                             const place& at = place::here()) noexcept {
    return compare_exchange_strong(expected, desired, o, at);
  }

  T exchange(T value, order o, const place& at = place::here()) noexcept {
    return apply([](word, word b) { return b; }, value, o, at);
  }
  T fetch_add(T value, order o, const place& at = place::here()) noexcept {
    return apply([](word a, word b) { return to_word(from_word(a + b)); }, value, o, at);
  }
  T fetch_sub(T value, order o, const place& at = place::here()) noexcept {
    return apply([](word a, word b) { return to_word(from_word(a - b)); }, value, o, at);
  }
  T fetch_and(T value, order o, const place& at = place::here()) noexcept {
    return apply([](word a, word b) { return a & b; }, value, o, at);
  }
  T fetch_or(T value, order o, const place& at = place::here()) noexcept {
    return apply([](word a, word b) { return a | b; }, value, o, at);
  }
  T fetch_xor(T value, order o, const place& at = place::here()) noexcept {
    return apply([](word a, word b) { return a ^ b; }, value, o, at);
  }

 private:
  static word to_word(T value) noexcept {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<word>(value);
    } else {
      return static_cast<word>(value);
    }
  }
  static T from_word(word value) noexcept {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<T>(value);  // NOLINT(performance-no-int-to-ptr)
    } else {
      return static_cast<T>(value);
    }
  }
  T apply(word (*change)(word, word), T operand, order o, const place& at) noexcept {
    return from_word(modify(cell_, change, to_word(operand), o, at));
  }

  // Each operation reads this, so one that races with construction or freeing is a data race.
  cell* cell_;
};

}  // namespace model

#define LENDPOOL_ATOMIC ::model::atomic
#include <lendpool/detail/platform/asymmetric_fence.hpp>
#include <lendpool/detail/platform/this_thread.hpp>

#define cpu_pause() ::model::pause()
// Macros, so that each fence is known by the place of its call.
#define light_fence() ::model::light_fence()
#define heavy_fence() ::model::heavy_fence()
#define enable_heavy_fence() true
// The checker's threads are fibers of one real thread.
#define thread_identity() (2 * pthread_self())
