// A move-only callable that is called once.
#pragma once

#include <concepts>
#include <memory>
#include <new>
#include <utility>

#include "detail/support/raw_task.hpp"
#include "task_error.hpp"

namespace lendpool {

namespace detail::tasks {
class queued_task;
}

/// Owns any callable that takes no arguments, and calls it at most once. A thread pool's decorator
/// takes a task and returns another.
class task {
 public:
  /// An empty task.
  task() noexcept = default;

  /// Takes `f`. It allocates, unless `f` is trivially copyable and no larger than three pointers.
  template <class F>
  requires(!std::same_as<F, task> && std::invocable<F&> && std::move_constructible<F>) task(F f) {
    if constexpr (detail::fits_in_task<F>) {
      emplace<F>(std::move(f));
    } else {
      emplace<detail::heap_callable<F>>({std::make_unique<F>(std::move(f))});
    }
  }

  /// Moving leaves `other` empty. A task that is assigned to or destroyed is never called.
  task(task&& other) noexcept : raw_(other.release()) {}
  /// Destroys this task's callable uncalled, and takes that of `other`.
  task& operator=(task&& other) noexcept {
    task old{std::move(other)};
    std::swap(raw_, old.raw_);
    return *this;
  }
  /// Destroys the callable, if it has not been called.
  ~task() {
    if (raw_.functions) raw_.destroy();
  }

  /// Whether the task holds a callable.
  explicit operator bool() const noexcept { return raw_.functions != nullptr; }

  /// Calls the callable and destroys it, which leaves the task empty. Throws what the callable
  /// throws, or `std::logic_error` if the task is empty.
  void operator()() {
    if (!raw_.functions) detail::misuse("this task is empty: it was run, moved from or never set");
    release().run();
  }

 private:
  friend detail::tasks::queued_task;

  template <class F>
  void emplace(F&& f) noexcept {
    ::new (static_cast<void*>(raw_.bytes)) F(std::forward<F>(f));
    raw_.functions = &detail::task_functions<F>::table;
  }
  detail::raw_task release() noexcept {
    const detail::raw_task taken = raw_;
    raw_.functions = nullptr;
    return taken;
  }

  detail::raw_task raw_{};
};

}  // namespace lendpool
