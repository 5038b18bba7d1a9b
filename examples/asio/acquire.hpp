// Acquiring from a pool as a Boost.Asio operation.
#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/append.hpp>
#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/execution_context.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <concepts>
#include <exception>
#include <lendpool/async.hpp>
#include <lendpool/source_location.hpp>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <utility>

namespace lendpool::asio {

namespace net = boost::asio;

/// The `exception_ptr` is null, or holds an `acquire_error`.
template <class Pool>
using acquire_signature = void(std::exception_ptr, typename Pool::lease_type);

namespace detail {

/// A pool may keep an operation after its execution context is gone. By then the operation must
/// hold nothing that belongs to the context.
struct pending {
  virtual ~pending() = default;
  /// Destroys the handler uncalled, and turns later posts into nothing.
  virtual void drop() noexcept = 0;

  std::stop_source cancellation;
};

/// Ends the acquires of an execution context that is being destroyed.
class acquire_service final : public net::execution_context::service {
 public:
  using entry = std::list<std::shared_ptr<pending>>::iterator;
  using service::service;
  static inline net::execution_context::id id;

  /// Nothing, if the context is being destroyed.
  std::optional<entry> add(std::shared_ptr<pending> operation) {
    const std::lock_guard lock{mutex_};
    if (shut_down_) return std::nullopt;
    return operations_.insert(operations_.end(), std::move(operation));
  }

  void remove(entry operation) noexcept {
    const std::lock_guard lock{mutex_};
    operations_.erase(operation);
  }

 private:
  void shutdown() override {
    std::list<std::shared_ptr<pending>> left;
    {
      const std::lock_guard lock{mutex_};
      shut_down_ = true;
      left.swap(operations_);
    }
    // All leave the queue first, so that a lease that a handler owns goes to none of them.
    for (const auto& operation : left) operation->cancellation.request_stop();
    for (const auto& operation : left) operation->drop();
  }

  std::mutex mutex_;
  std::list<std::shared_ptr<pending>> operations_;
  bool shut_down_ = false;
};

template <class Lease, class Handler>
class operation final : public pending {
 public:
  operation(const net::any_io_executor& executor, Handler handler)
      : service_(net::use_service<acquire_service>(net::query(executor, net::execution::context))),
        caller_(std::in_place, executor, std::move(handler)) {}

  template <class Pool, class Limit, class... Key>
  static void start(const std::shared_ptr<operation>& self, Pool& pool, Limit limit,
                    source_location site, const Key&... key) {
    self->entry_ = self->service_.add(self);
    if (!self->entry_) return;
    try {
      auto slot = net::get_associated_cancellation_slot(self->caller_->handler);
      if (slot.is_connected()) {
        // It stays in the slot, which only the caller's strand may touch. A late signal is
        // harmless.
        slot.assign([source = self->cancellation](net::cancellation_type type) mutable {
          if (type != net::cancellation_type::none) source.request_stop();
        });
      }
      lendpool::async_acquire(
          pool, key..., poster{self}, limit,
          [self](result<Lease> got) { self->keep(std::move(got)); }, self->cancellation.get_token(),
          site);
    } catch (...) {
      self->service_.remove(*self->entry_);
      self->drop();
      throw;
    }
  }

  void drop() noexcept override {
    std::unique_lock lock{mutex_};
    const std::optional<caller> gone = std::exchange(caller_, std::nullopt);
    lock.unlock();  // The handler's destructor is the user's code.
  }

 private:
  /// The guards keep `run()` from returning while the acquire is queued.
  struct caller {
    caller(const net::any_io_executor& executor, Handler&& h)
        : work(executor), handler_work(net::make_work_guard(h, executor)), handler(std::move(h)) {}

    net::executor_work_guard<net::any_io_executor> work;
    net::executor_work_guard<net::associated_executor_t<Handler, net::any_io_executor>>
        handler_work;
    Handler handler;
  };

  /// The executor that the pool sees.
  struct poster {
    std::shared_ptr<operation> target;

    template <class Work>
    void post(Work work) const {
      // The work owns this poster, and may be over before `net::post` returns.
      const std::shared_ptr<operation> self = target;
      const std::lock_guard lock{self->mutex_};
      if (!self->caller_) return;
      net::post(self->caller_->work.get_executor(), [self, work = std::move(work)]() mutable {
        work();
        self->deliver();
      });
    }
  };

  void keep(result<Lease> got) {
    const std::lock_guard lock{mutex_};
    outcome_.emplace(std::move(got));
  }

  // Apart from the pool's callback, so that what the handler throws comes out of `run()`.
  void deliver() {
    std::unique_lock lock{mutex_};
    // An object that fails its check leaves the acquire waiting.
    if (!outcome_) return;
    result<Lease> got = *std::exchange(outcome_, std::nullopt);
    caller done = *std::exchange(caller_, std::nullopt);
    lock.unlock();

    service_.remove(*entry_);
    const std::exception_ptr error = got ? nullptr : std::make_exception_ptr(got.error());
    net::dispatch(done.handler_work.get_executor(),
                  net::append(std::move(done.handler), error, got ? std::move(*got) : Lease{}));
  }

  acquire_service& service_;
  std::optional<acquire_service::entry> entry_;
  // Held throughout a post, so that neither completion nor shutdown lets the context go under it.
  std::mutex mutex_;
  std::optional<caller> caller_;
  std::optional<result<Lease>> outcome_;
};

template <class Pool>
struct initiation {
  using executor_type = net::any_io_executor;
  executor_type get_executor() const noexcept { return executor; }

  template <class Handler, class Limit, class... Key>
  void operator()(Handler handler, Limit limit, const Key&... key) const {
    using type = operation<typename Pool::lease_type, Handler>;
    type::start(std::make_shared<type>(executor, std::move(handler)), *pool, limit, site, key...);
  }

  Pool* pool;
  executor_type executor;
  source_location site;
};

}  // namespace detail

/// A timeout, or a deadline on a steady clock.
template <class T>
concept time_limit = std::convertible_to<T, duration> || steady<typename T::clock>;

/// Acquires like any Asio operation, with `executor` in the place of an I/O object's. The handler
/// runs on its associated executor, and never inside this call or inside a release. Every type of
/// cancellation is supported. Destroying the execution context cancels the acquire, and destroys
/// the handler uncalled. Leak reports and `holders()` name `site`.
template <class Pool, time_limit Limit, net::completion_token_for<acquire_signature<Pool>> Token>
auto async_acquire(Pool& pool, const net::any_io_executor& executor, Limit limit, Token&& token,
                   source_location site = source_location::current()) {
  return net::async_initiate<Token, acquire_signature<Pool>>(
      detail::initiation<Pool>{&pool, executor, site}, token, limit);
}

/// The same for a `keyed_pool`.
template <class Pool, std::move_constructible Key, time_limit Limit,
          net::completion_token_for<acquire_signature<Pool>> Token>
auto async_acquire(Pool& pool, Key key, const net::any_io_executor& executor, Limit limit,
                   Token&& token, source_location site = source_location::current()) {
  return net::async_initiate<Token, acquire_signature<Pool>>(
      detail::initiation<Pool>{&pool, executor, site}, token, limit, std::move(key));
}

}  // namespace lendpool::asio
