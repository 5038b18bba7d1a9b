// A type-erased callable that queues can move as plain bytes.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <new>
#include <type_traits>

namespace lendpool::detail {

/// The bytes of a callable, and the functions that know its type. Copying the struct moves the
/// callable. Exactly one call of `run` or `destroy` must end the callable's life.
struct raw_task {
  struct vtable {
    void (*run)(void* bytes);
    void (*destroy)(void* bytes) noexcept;
  };
  static constexpr std::size_t capacity = 3 * sizeof(void*);

  /// Null if `bytes` holds no callable.
  const vtable* functions;
  alignas(void*) std::byte bytes[capacity];

  /// Calls the callable and then destroys it, even if the call throws.
  void run() { functions->run(bytes); }
  void destroy() noexcept { functions->destroy(bytes); }
};

/// Whether an `F` is small enough for a `raw_task`, and can be moved by copying its bytes. Any
/// other callable goes on the heap, so that no user's constructor runs under a queue's lock.
template <class F>
// NOLINTNEXTLINE(misc-redundant-expression): the check takes any two alignofs for the same
concept fits_in_task = sizeof(F) <= raw_task::capacity && alignof(F) <= alignof(void*) &&
                       (std::is_trivially_copyable_v<F> ||
                        requires { typename F::is_lendpool_relocatable; });

/// Holds a callable that does not fit in a `raw_task`.
template <class F>
struct heap_callable {
  using is_lendpool_relocatable = void;
  std::unique_ptr<F> callable;
  void operator()() { static_cast<void>(std::invoke(*callable)); }
};

/// The functions of a `raw_task` that holds an `F`.
template <class F>
struct task_functions {
  static void destroy(void* bytes) noexcept { std::launder(static_cast<F*>(bytes))->~F(); }
  static void run(void* bytes) {
    struct destroy_on_exit {
      void* bytes;
      ~destroy_on_exit() { destroy(bytes); }
    } const guard{bytes};
    static_cast<void>(std::invoke(*std::launder(static_cast<F*>(bytes))));
  }
  static constexpr raw_task::vtable table{run, destroy};
};

}  // namespace lendpool::detail
