// A pool's events as log lines.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>

#include "clock.hpp"
#include "detail/support/rate_limit.hpp"
#include "observer.hpp"

namespace lendpool {

/// How serious an event is, from least to most.
enum class log_level {
  trace,    ///< Every acquire and release.
  debug,    ///< Creates, probes, destroys and cancelled acquires.
  info,     ///< Control calls, and endpoints that come up.
  warning,  ///< Failed acquires and hooks, leaks, and endpoints that go down.
  error,    ///< Failed creates and stuck hooks.
};

/// The enumerator's name.
constexpr const char* to_string(log_level level) noexcept {
  constexpr const char* names[] = {"trace", "debug", "info", "warning", "error"};
  return names[static_cast<int>(level)];
}

/// The level at which `log_observer` writes this event.
inline log_level level_of(const event& e) noexcept {
  switch (e.kind) {
    case event_kind::acquired:
    case event_kind::released: return log_level::trace;
    case event_kind::created:
    case event_kind::probed:
    case event_kind::destroyed: return log_level::debug;
    case event_kind::endpoint_up:
    case event_kind::invalidated:
    case event_kind::reconfigured:
    case event_kind::suspended:
    case event_kind::resumed:
    case event_kind::closed: return log_level::info;
    case event_kind::acquire_failed:
      if (e.error && e.error->reason() == errc::cancelled) return log_level::debug;
      return log_level::warning;
    case event_kind::hook_failed:
    case event_kind::leaked:
    case event_kind::endpoint_down: return log_level::warning;
    case event_kind::create_failed:
    case event_kind::hook_stuck: break;
  }
  return log_level::error;
}

/// The settings of a `log_observer`.
struct log_options {
  /// The lowest level that is written. Only `trace` makes loans slower.
  log_level level = log_level::info;
  /// The limit is for each kind of event, so that a flood of one kind hides no other kind. It may
  /// be `unlimited`.
  std::size_t lines_per_second = 10;
  /// Stands in for `std::chrono::steady_clock`.
  std::shared_ptr<time_source> clock{};
};

/// An observer that writes a line for each event. Set it as `options::observer`. It is thread-safe,
/// and several pools may share it.
class log_observer final : public observer {
 public:
  /// Gets one line at a time, with no newline, on the thread of the event. It may use the pool.
  using sink = std::function<void(log_level, std::string_view)>;

  /// Throws `options_error`, naming the field, if a setting is bad.
  explicit log_observer(sink to, log_options settings = {})
      : sink_(std::move(to)), options_(std::move(settings)) {
    detail::require(sink_ != nullptr, "sink", "must not be empty");
    detail::require(options_.level >= log_level::trace && options_.level <= log_level::error,
                    "level", "must be trace, debug, info, warning or error");
    detail::require(options_.lines_per_second > 0, "lines_per_second",
                    "must be at least 1, or lendpool::unlimited");
  }

  /// Writes "level: line" and flushes. `out` must outlive the pools and their leases.
  explicit log_observer(std::ostream& out, log_options settings = {})
      : log_observer(
            [&out](log_level level, std::string_view line) {
              const std::string whole =
                  (detail::text{} << to_string(level) << ": " << line << "\n").str();
              out.write(whole.data(), static_cast<std::streamsize>(whole.size())).flush();
            },
            std::move(settings)) {}

  /// Writes the event, unless its level is too low or its kind is over the rate limit.
  void on_event(const event& e) override {
    const log_level level = level_of(e);
    if (level < options_.level) return;
    detail::rate_limit& limit = limits_[static_cast<std::size_t>(e.kind)];
    if (!admit(limit)) return;
    detail::text line;
    line << to_string(e);
    if (const std::uint64_t left_out = limit.take_left_out()) {
      line << " (and " << left_out << " of this kind left out before it)";
    }
    const std::lock_guard one_at_a_time{sink_mutex_};
    sink_(level, line.str());
  }

  /// True only at the level `trace`.
  bool wants_loans() const noexcept override { return options_.level == log_level::trace; }

 private:
  bool admit(detail::rate_limit& limit) const noexcept {
    // The clock cannot tell a higher rate from `unlimited`.
    if (std::cmp_greater(options_.lines_per_second, detail::second)) return true;
    const auto burst = static_cast<detail::ticks>(options_.lines_per_second);
    return limit.admit(detail::timebase{options_.clock.get()}.now(), burst, detail::second / burst);
  }

  const sink sink_;
  const log_options options_;
  detail::rate_limit limits_[static_cast<std::size_t>(event_kind::closed) + 1];
  /// It is recursive, because a sink that uses the pool may cause another event.
  std::recursive_mutex sink_mutex_;
};

}  // namespace lendpool
