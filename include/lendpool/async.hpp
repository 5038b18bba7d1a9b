// Acquiring without blocking a thread.
#pragma once

#include <concepts>
#include <stop_token>
#include <type_traits>
#include <utility>

#include "detail/binding/acquire.hpp"
#include "detail/runtime/async_waiter.hpp"
#include "executor.hpp"
#include "future.hpp"
#include "pool_base.hpp"

namespace lendpool {
namespace detail {

/// It would run the completion inside somebody else's release.
template <class E>
concept executor_that_is_not_inline =
    executor<E> && !std::same_as<std::remove_cvref_t<E>, inline_executor>;

template <class F, class Pool>
concept takes_the_result =
    std::move_constructible<F> && std::invocable<F&, result<typename Pool::lease_type>>;

/// An executor may name a type that takes completions in its place.
template <class E>
struct sink_of {
  using type = E;
};
template <class E>
requires requires { typename std::remove_cvref_t<E>::completion_sink; }
struct sink_of<E> {
  using type = typename std::remove_cvref_t<E>::completion_sink;
};

/// One waiting acquire, which keeps its subpool and its executor.
template <class Engine, class E>
class async_request : public async_waiter {
 protected:
  async_request(Engine& e, detail::subpool& p, E&& where)
      : async_waiter(e.rt(), p), sink_(std::forward<E>(where)) {
    Engine::pin(p);
  }
  ~async_request() { Engine::unpin(*subpool); }

  typename sink_of<E>::type sink_;

 private:
  void post(completion work) noexcept final { detail::post_to(sink_, std::move(work)); }
};

template <class Engine, class E>
class future_request final : public async_request<Engine, E>,
                             public future_state<lease_of<Engine>> {
  static constexpr bool has_hosts = requires(typename sink_of<E>::type sink, worker_context& host) {
    sink.is_served_by(host);
  };

 public:
  future_request(Engine& e, detail::subpool& p, E&& where)
      : async_request<Engine, E>(e, p, std::forward<E>(where)) {}

 private:
  void add_reference() noexcept override { this->retain(); }
  void drop_reference() noexcept override { this->release(); }
  void finish(slot* s, const acquire_error* error) noexcept override {
    s ? this->complete(to_lease<Engine>(s)) : this->fail(*error);
  }
  void finish_dropped() noexcept override {
    acquire_error error{errc::cancelled};
    thrown_by([&] {
      error = {errc::cancelled, "lendpool: cancelled: the executor dropped the completion"};
    });
    this->fail(error);
  }
  void on_abandoned() noexcept override { this->give_up(); }

  // A task that blocks on this future must not wait for a completion that is queued behind it.
  bool list_sources(std::vector<state_ref>& /*out*/) override { return has_hosts; }
  bool is_queued_for([[maybe_unused]] const worker_context& host) const noexcept override {
    if constexpr (has_hosts) return this->sink_.is_served_by(host) && this->is_due();
    return false;
  }
  bool run_on_waiter([[maybe_unused]] worker_context& host) noexcept override {
    if constexpr (has_hosts) return this->sink_.is_served_by(host) && this->run_if_due();
    return false;
  }
};

template <class Engine, class E, class Callback>
class callback_request final : public async_request<Engine, E>, ref_counted {
 public:
  callback_request(Engine& e, detail::subpool& p, E&& where, Callback&& callback)
      : async_request<Engine, E>(e, p, std::forward<E>(where)),
        ref_counted(1),
        callback_(std::move(callback)) {}

 private:
  void add_reference() noexcept override { retain(); }
  void drop_reference() noexcept override { release(); }
  void finish(slot* s, const acquire_error* error) noexcept override {
    using outcome = result<lease_of<Engine>>;
    const auto thrown =
        thrown_by([&] { callback_(s ? outcome{to_lease<Engine>(s)} : outcome{*error}); });
    if (thrown) this->reports().report_failure("the callback of async_acquire", thrown);
    drop_reference();
  }
  void finish_dropped() noexcept override { drop_reference(); }

  Callback callback_;
};

template <class Engine, class E, class... Key>
LENDPOOL_NOINLINE future<lease_of<Engine>> wait_async(Engine& e, E&& where,
                                                      const acquire_request& request,
                                                      const Key&... key) {
  const auto alive = adopt_reference(e.rt(), request.started);
  maybe_error error;
  const auto p = e.subpool_for(error, key...);
  if (!p) return future<lease_of<Engine>>{fault{*error}};
  auto owned = std::make_unique<future_request<Engine, E>>(e, *p, std::forward<E>(where));
  owned->prepare(request);
  auto coming = detail::future_of<lease_of<Engine>>(owned.get());
  owned.release()->join();
  return coming;
}

template <class Engine, class E, class... Key>
LENDPOOL_INLINE future<lease_of<Engine>> acquire_async(Engine& e, E&& where, time_limit limit,
                                                       call_terms terms, source_location site,
                                                       const Key&... key) {
  e.rt().require_workers();
  const auto [s, started] = detail::try_lend(e, limit, terms, site, key...);
  if (s) [[likely]] {
    return future<lease_of<Engine>>{std::in_place, to_lease<Engine>(s)};
  }
  return detail::wait_async(e, std::forward<E>(where), {limit, terms, site, started}, key...);
}

template <class Engine, class E, class Callback, class... Key>
LENDPOOL_NOINLINE void acquire_then(Engine& e, E&& where, time_limit limit, Callback callback,
                                    call_terms terms, source_location site, const Key&... key) {
  using outcome = result<lease_of<Engine>>;
  e.rt().require_workers();
  maybe_error error;
  const auto [s, started] = detail::try_lend(e, limit, terms, site, key...);
  const auto alive = adopt_reference(e.rt(), started);
  if (!s) {
    if (const auto p = e.subpool_for(error, key...)) {
      auto owned = std::make_unique<callback_request<Engine, E, Callback>>(
          e, *p, std::forward<E>(where), std::move(callback));
      owned->prepare({limit, terms, site, started});
      return owned.release()->join();
    }
  }
  outcome now = s ? outcome{to_lease<Engine>(s)} : outcome{*error};
  typename sink_of<E>::type sink(std::forward<E>(where));
  detail::post_to(sink, [callback = std::move(callback), now = std::move(now)]() mutable {
    callback(std::move(now));
  });
}

}  // namespace detail

// An acquire that has to wait shares the queue, the deadline and the cancellation of blocking ones,
// and is never overtaken. Its `activate`, `check` and completion run on `where`, which is kept if
// it is a temporary, and must otherwise outlive the acquire and any `post` that has begun. Its
// `post` is called by whichever thread frees an object, and must not block. Under `threading::none`
// these throw `options_error`.

/// The future is ready at once, with no allocation, if an object is idle. It fails with
/// `acquire_error`. Destroying it, or the coroutine that awaits it, cancels the acquire.
template <detail::has_no_keys Pool, detail::executor_that_is_not_inline E>
[[nodiscard]] LENDPOOL_INLINE future<typename Pool::lease_type> async_acquire(
    Pool& from, E&& where, time_limit limit = detail::usual_limit,
    const typename Pool::terms_type& terms = {},
    source_location site = source_location::current()) {
  return detail::acquire_async(detail::pool_access::engine(from), std::forward<E>(where), limit,
                               terms, site);
}

/// The future form, for one key of a keyed pool.
template <detail::has_keys Pool, class K = typename Pool::key_type,
          detail::executor_that_is_not_inline E>
[[nodiscard]] LENDPOOL_INLINE future<typename Pool::lease_type> async_acquire(
    Pool& from, const K& key, E&& where, time_limit limit = detail::usual_limit,
    const typename Pool::terms_type& terms = {},
    source_location site = source_location::current()) {
  return detail::acquire_async(detail::pool_access::engine(from), std::forward<E>(where), limit,
                               terms, site, detail::pool_access::as_key<Pool>(key));
}

/// Always posts `callback(result<lease<T>>)`. If `where` drops or refuses it, the object goes back
/// and the callback is destroyed uncalled.
template <detail::has_no_keys Pool, detail::executor_that_is_not_inline E,
          detail::takes_the_result<Pool> Callback>
void async_acquire(Pool& from, E&& where, time_limit limit, Callback callback,
                   const typename Pool::terms_type& terms = {},
                   source_location site = source_location::current()) {
  detail::acquire_then(detail::pool_access::engine(from), std::forward<E>(where), limit,
                       std::move(callback), terms, site);
}

/// The callback form, for one key of a keyed pool.
template <detail::has_keys Pool, class K = typename Pool::key_type,
          detail::executor_that_is_not_inline E, detail::takes_the_result<Pool> Callback>
void async_acquire(Pool& from, const K& key, E&& where, time_limit limit, Callback callback,
                   const typename Pool::terms_type& terms = {},
                   source_location site = source_location::current()) {
  detail::acquire_then(detail::pool_access::engine(from), std::forward<E>(where), limit,
                       std::move(callback), terms, site, detail::pool_access::as_key<Pool>(key));
}

}  // namespace lendpool
