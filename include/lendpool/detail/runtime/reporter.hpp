// Tells the observer, the meter or standard error about events.
#pragma once

#include <exception>
#include <memory>
#include <utility>

#include "../core/origin.hpp"
#include "../metrics/metrics_source.hpp"
#include "../support/error_log.hpp"
#include "live_settings.hpp"

namespace lendpool::detail {

/// What to do with an event if the pool has no observer.
enum class if_unobserved : bool { drop, log };

/// The members that report call user code, so the pool's lock must not be held.
class reporter {
 public:
  explicit reporter(const live_settings& settings) noexcept
      : settings_(settings),
        observer_(settings.current().observer.get()),
        observes_loans_(observer_ && observer_->wants_loans()) {}

  bool observes_loans() const noexcept { return observes_loans_; }
  bool is_metering() const noexcept { return active_meter_.load(std::memory_order_relaxed); }
  bool has_listener() const noexcept { return observer_ || is_metering(); }

  // These two need the pool's lock.

  std::shared_ptr<meter> attach(std::shared_ptr<meter> candidate) noexcept {
    if (!meter_) meter_ = std::move(candidate);
    return meter_;
  }
  void set_metering(bool on) noexcept {
    active_meter_.store(on ? meter_.get() : nullptr, std::memory_order_release);
  }

  LENDPOOL_NOINLINE void report(event e, const origin* from = nullptr,
                                if_unobserved fallback = if_unobserved::drop) noexcept {
    e.pool = settings_.current().name;
    if (from) e.origin = from->name;
    if (meter* m = active_meter_.load(std::memory_order_acquire)) m->on_event(e);
    if (!observer_) return fallback == if_unobserved::log ? log(e) : void();
    const bool is_loan = e.kind == event_kind::acquired || e.kind == event_kind::released;
    if (is_loan && !observes_loans_) return;
    if (const auto thrown = thrown_by([&] { observer_->on_event(e); })) {
      const acquire_error error = hook_failure("the observer", thrown);
      log({.kind = event_kind::hook_failed, .pool = e.pool, .error = &error});
    }
  }

  /// A hook threw, or else rejected its object. Only an exception is worth a line in the log.
  LENDPOOL_COLD void report_failure(const char* hook, const std::exception_ptr& thrown,
                                    const origin* from = nullptr) noexcept {
    if (!thrown && !has_listener()) return;
    const acquire_error error = hook_failure(hook, thrown);
    report({.kind = event_kind::hook_failed, .error = &error, .hook = hook}, from,
           thrown ? if_unobserved::log : if_unobserved::drop);
  }

 private:
  LENDPOOL_COLD void log(const event& e) noexcept {
    if (log_.admit(settings_.clock().now())) thrown_by([&] { log_.write(to_string(e)); });
  }

  const live_settings& settings_;
  observer* const observer_;
  const bool observes_loans_;
  std::shared_ptr<meter> meter_;
  /// `meter_`, while it is switched on.
  atomic<meter*> active_meter_{nullptr};
  error_log log_;
};

}  // namespace lendpool::detail
