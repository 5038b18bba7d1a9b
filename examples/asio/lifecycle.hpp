// `warm_up` and `drain` as Boost.Asio operations.
//
// A pool offers these two only as blocking calls, which nothing can cancel. So the operations here
// repeat them from a timer, with a timeout of 0. The event loop stays free between the calls,
// and can run the very hooks and borrowers that the wait depends on.
#pragma once

#include <algorithm>
#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/compose.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>
#include <cstdint>
#include <exception>
#include <lendpool/options.hpp>
#include <lendpool/result.hpp>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

namespace lendpool::asio {

namespace net = boost::asio;

/// The `exception_ptr` is null, or holds what `warm_up` would throw.
using warm_up_signature = void(std::exception_ptr);
/// The `bool` is what `drain` would return.
using drain_signature = void(std::exception_ptr, bool);

namespace detail {

/// Returns a function that gives a pointer to the pool, or null if the pool is known to be gone.
template <class Pool>
requires requires(Pool& pool) { pool.drain(duration{}); }
auto finder_of(Pool& pool) {
  return [pointer = &pool] { return pointer; };
}
template <class Pool>
auto finder_of(std::weak_ptr<Pool> pool) {
  return [pool = std::move(pool)] { return pool.lock(); };
}

template <class Source>
using pool_in = std::remove_reference_t<decltype(*detail::finder_of(std::declval<Source>())())>;

/// Calls `check(pool, waited, timed_out)` until it returns true or throws, or the time is up.
template <class Signature, class Finder, class Check>
class polling {
 public:
  polling(Finder find, Check check, const net::any_io_executor& executor, duration timeout)
      : find_(std::move(find)),
        check_(std::move(check)),
        timer_(std::make_unique<net::steady_timer>(executor)),
        timeout_(timeout) {}

  /// Starts. Even a result that is known now waits for the timer, so the handler never runs here.
  template <class Self>
  void operator()(Self& self) {
    self.reset_cancellation_state(net::enable_total_cancellation{});
    poll(false);
    pause(self);
  }

  template <class Self>
  void operator()(Self& self, boost::system::error_code /*timer_error*/) {
    const net::cancellation_state state = self.get_cancellation_state();
    // The timer's handler stays in the slot, where a late signal would find it.
    state.slot().clear();
    if (!ended_) poll(state.cancelled() != net::cancellation_type::none);
    if (!ended_) return pause(self);
    if constexpr (std::is_same_v<Signature, drain_signature>) {
      self.complete(error_, reached_);
    } else {
      self.complete(error_);
    }
  }

 private:
  static constexpr std::chrono::milliseconds longest_pause{16};

  void poll(bool cancelled) noexcept {
    try {
      if (cancelled) throw acquire_error{errc::cancelled, "lendpool: the wait was cancelled"};
      const auto pool = find_();
      if (!pool) throw acquire_error{errc::closed, "lendpool: the pool was destroyed"};
      if (!started_) started_ = pool->now();
      const std::chrono::nanoseconds waited = pool->now() - *started_;
      const bool timed_out = duration{waited} >= timeout_;
      reached_ = check_(*pool, waited, timed_out);
      ended_ = reached_ || timed_out;
    } catch (...) {
      error_ = std::current_exception();
      ended_ = true;
    }
  }

  template <class Self>
  void pause(Self& self) {
    net::steady_timer& timer = *timer_;
    timer.expires_after(ended_ ? std::chrono::milliseconds{0} : next_pause_);
    next_pause_ = (std::min)(2 * next_pause_, longest_pause);
    timer.async_wait(std::move(self));
  }

  Finder find_;
  Check check_;
  std::unique_ptr<net::steady_timer> timer_;
  duration timeout_;
  std::optional<time_point> started_;
  std::chrono::milliseconds next_pause_{1};
  bool ended_ = false;
  bool reached_ = false;
  std::exception_ptr error_;
};

template <class Signature, class Finder, class Check, class Token>
auto async_poll(Finder find, Check check, const net::any_io_executor& executor, duration timeout,
                Token&& token) {
  return net::async_compose<Token, Signature>(
      polling<Signature, Finder, Check>{std::move(find), std::move(check), executor, timeout},
      token, executor);
}

/// Each call starts the creates that are missing, and says whether the pool is warm.
template <class... Key>
auto warm_up_check(Key... key) {
  return [... key = std::move(key), earlier_failures = std::optional<std::uint64_t>{}](
             auto& pool, std::chrono::nanoseconds waited, bool timed_out) mutable {
    if (!earlier_failures) {
      if (pool.current_options().threading == threading::none) {
        throw options_error{"threading", "must be background, or creates would block the loop"};
      }
      earlier_failures = pool.stats(key...).create_failures;
    }
    const result<void> warm = pool.try_warm_up(key..., duration{});
    if (warm) return true;
    // As in `warm_up`, a failure from before the call does not count: the backend gets a new try.
    const errc reason = warm.error().reason();
    const bool failed =
        reason == errc::backend_failing && pool.stats(key...).create_failures != *earlier_failures;
    if (!failed && !timed_out && reason != errc::closed) return false;
    // The pool's own text gives the time of the last call only.
    const auto ms = std::chrono::duration_cast<std::chrono::milliseconds>(waited).count();
    throw acquire_error{reason,
                        "warm-up failed after " + std::to_string(ms) +
                            " ms; at its last check: " + warm.error().what(),
                        warm.error().cause()};
  };
}

}  // namespace detail

/// An lvalue of a pool, or a `std::weak_ptr` to one.
template <class Source>
concept pool_source = requires {
  typename detail::pool_in<Source>;
};

// These operations complete up to 16 ms after their condition holds, on the handler's associated
// executor, and never inside the call that starts them. Every type of cancellation gives
// `errc::cancelled`, and the pool is not touched after it. Destroying the execution context
// destroys the handler uncalled.
//
// A pool that is passed by reference must live until the wait completes, is cancelled, or its loop
// has stopped for good. Otherwise pass a `std::weak_ptr`: the pool's end then gives `errc::closed`.

/// Fills the pool to `min_idle`, and to at least one object. The first failure ends the wait.
template <pool_source Pool, net::completion_token_for<warm_up_signature> Token>
auto async_warm_up(Pool&& pool, const net::any_io_executor& executor, duration timeout,
                   Token&& token) {
  return detail::async_poll<warm_up_signature>(detail::finder_of(pool), detail::warm_up_check(),
                                               executor, timeout, std::forward<Token>(token));
}

/// The same for one key of a `keyed_pool`.
template <pool_source Pool, net::completion_token_for<warm_up_signature> Token>
auto async_warm_up(Pool&& pool, typename detail::pool_in<Pool>::key_type key,
                   const net::any_io_executor& executor, duration timeout, Token&& token) {
  return detail::async_poll<warm_up_signature>(detail::finder_of(pool),
                                               detail::warm_up_check(std::move(key)), executor,
                                               timeout, std::forward<Token>(token));
}

/// Closes the pool, and waits until every lease is back and every object destroyed. The result is
/// false at the timeout. Cancelling the wait leaves the pool closed.
template <pool_source Pool, net::completion_token_for<drain_signature> Token>
auto async_drain(Pool&& pool, const net::any_io_executor& executor, duration timeout,
                 Token&& token) {
  const auto check = [](auto& closing, auto... /*time*/) { return closing.drain(duration{}); };
  return detail::async_poll<drain_signature>(detail::finder_of(pool), check, executor, timeout,
                                             std::forward<Token>(token));
}

}  // namespace lendpool::asio
