// Boost.Asio coroutines as a pool's `create` and `probe` hooks.
#pragma once

#include <atomic>
#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/execution_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <boost/system/system_error.hpp>
#include <concepts>
#include <exception>
#include <functional>
#include <future>
#include <lendpool/context.hpp>
#include <lendpool/future.hpp>
#include <memory>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <type_traits>
#include <utility>

namespace lendpool::asio {

namespace net = boost::asio;

namespace detail {

/// Lets the pool's threads post to an execution context that another thread may be destroying.
class lifetime_service final : public net::execution_context::service {
 public:
  static inline net::execution_context::id id;

  explicit lifetime_service(net::execution_context& owner) : service(owner) {
    std::promise<void> done;
    released_ = done.get_future();
    alive_ = {this, [done = std::move(done)](void* /*self*/) mutable { done.set_value(); }};
  }

  /// The context is not shut down while the result is locked. Afterwards, locking it fails.
  static std::weak_ptr<void> of(const net::any_io_executor& executor) {
    // Services shut down newest first, and strands must work until this one has.
    static_cast<void>(net::make_strand(executor));
    return net::use_service<lifetime_service>(net::query(executor, net::execution::context)).alive_;
  }

 private:
  void shutdown() override {
    alive_.reset();
    released_.wait();
  }

  std::future<void> released_;
  std::shared_ptr<void> alive_;
};

/// One call of a hook, on a strand of its own. Only the context's handlers own it, so destroying
/// the context destroys the coroutine and then fails the future.
template <class T>
class hook_call : public std::enable_shared_from_this<hook_call<T>> {
 public:
  hook_call(const net::any_io_executor& executor, std::weak_ptr<void> loop_alive,
            std::function<net::awaitable<T>()> coroutine)
      : strand_(net::make_strand(executor)),
        loop_alive_(std::move(loop_alive)),
        coroutine_(std::move(coroutine)) {}

  future<T> start(const std::stop_token& stop) {
    future<T> outcome = promise_.get_future();
    on_stop_.emplace(stop, [this] { cancel(); });
    net::post(strand_, [self = this->shared_from_this()] { self->spawn(); });
    return outcome;
  }

 private:
  void spawn() {
    if (claimed_.exchange(true)) return;
    auto done = [self = this->shared_from_this()](const std::exception_ptr& thrown) {
      self->finish(thrown);
    };
    net::co_spawn(strand_, run(), net::bind_cancellation_slot(signal_.slot(), std::move(done)));
  }

  // `co_spawn` could pass the value on itself, but only if `T` had a default constructor.
  net::awaitable<void> run() { value_.emplace(co_await coroutine_()); }

  void finish(const fault& failure) {
    signal_.slot().clear();
    if (!failure) return promise_.set_value(std::move(*value_));
    const auto error = failure.as<boost::system::system_error>();
    const bool stopped = cancelled_ && error && error->code() == net::error::operation_aborted;
    promise_.set_error(stopped ? why_cancelled() : failure);
  }

  // Runs on any thread. A coroutine that has begun may be using the pooled object, so only its own
  // end may complete the future.
  void cancel() {
    if (!claimed_.exchange(true)) return promise_.set_error(why_cancelled());
    const auto alive = loop_alive_.lock();
    if (!alive) return;
    net::post(strand_, [call = this->weak_from_this()] {
      if (const auto self = call.lock()) {
        self->cancelled_ = true;
        self->signal_.emit(net::cancellation_type::terminal);
      }
    });
  }

  static fault why_cancelled() {
    return boost::system::system_error{net::error::timed_out,
                                       "the hook passed its deadline, or the pool closed"};
  }

  // First, so that the pool hears of the end only when all the rest is gone.
  promise<T> promise_;
  net::any_io_executor strand_;
  std::weak_ptr<void> loop_alive_;
  std::function<net::awaitable<T>()> coroutine_;
  std::optional<T> value_;
  net::cancellation_signal signal_;
  bool cancelled_ = false;
  /// Set by the start of the coroutine or by a cancellation, whichever comes first.
  std::atomic<bool> claimed_ = false;
  // Last, because its destructor waits for a `cancel` that is using the other members.
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
};

template <class Fn, class... Args>
concept returns_awaitable =
    std::same_as<std::invoke_result_t<const Fn&, Args&...>,
                 net::awaitable<typename std::invoke_result_t<const Fn&, Args&...>::value_type>>;

template <class Fn, class... Input>
concept hook_coroutine =
    returns_awaitable<Fn, Input..., const context> || returns_awaitable<Fn, Input...>;

}  // namespace detail

/// Makes a hook of a function that returns `awaitable<T>`. Use it as a factory, or pass it to
/// `make_factory` or `as_probe`. The function takes what the hook takes (nothing, the key, the
/// endpoint or the object), and optionally a `const context&`. These stay valid until it ends.
///
/// Each call runs on a new strand of `executor`. It gets a terminal cancellation at its deadline,
/// and when the pool closes. Once the execution context is destroyed, calls fail.
template <std::move_constructible Fn>
class coroutine_hook {
 public:
  coroutine_hook(const net::any_io_executor& executor, Fn fn)
      : executor_(executor),
        loop_alive_(detail::lifetime_service::of(executor)),
        fn_(std::make_shared<const Fn>(std::move(fn))) {}

  auto operator()(const context& c) const requires detail::hook_coroutine<Fn> { return call(c); }

  template <class Input>
  requires detail::hook_coroutine<Fn, Input>
  auto operator()(Input& input, const context& c) const { return call(c, input); }

 private:
  template <class... Input>
  auto call(const context& c, Input&... input) const {
    if constexpr (detail::returns_awaitable<Fn, Input..., const context>) {
      return start(c.stop_token(), input..., c);
    } else {
      return start(c.stop_token(), input...);
    }
  }

  template <class... Args>
  auto start(const std::stop_token& stop, Args&... args) const {
    using value = typename std::invoke_result_t<const Fn&, Args&...>::value_type;
    const auto alive = loop_alive_.lock();
    if (!alive) throw std::runtime_error{"the hook's execution context has been destroyed"};
    const auto pending = std::make_shared<detail::hook_call<value>>(
        executor_, loop_alive_, [fn = fn_, &args...] { return std::invoke(*fn, args...); });
    return pending->start(stop);
  }

  net::any_io_executor executor_;
  std::weak_ptr<void> loop_alive_;
  /// Shared with each call, because a lambda's captures must outlive its coroutine.
  std::shared_ptr<const Fn> fn_;
};

}  // namespace lendpool::asio
