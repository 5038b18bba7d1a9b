// Statistics, events and errors as text: `to_string`, `<<`, and `std::format` where the standard
// library has it.
#pragma once

#include <ostream>
#include <string>

#include "detail/support/text.hpp"
#include "fault.hpp"
#include "observer.hpp"
#include "policy/failover_options.hpp"
#include "settings_types.hpp"
#include "stats.hpp"
#include "task_error.hpp"
#include "thread_pool_stats.hpp"

#if defined(__cpp_lib_format)
#include <format>
#endif

namespace lendpool {

/// One line, with no newline.
inline std::string to_string(const pool_stats& s) {
  detail::text t;
  t << "size " << s.size << " of ";
  t.limit(s.max_size);
  t << ": idle " << s.idle << ", leased " << s.leased << ", creating " << s.creating << ", probing "
    << s.probing << ", destroying " << s.destroying << "; waiting " << s.waiting << ", stuck "
    << s.stuck << ", peak size " << s.peak_size << "; acquired " << s.acquired << ", waits "
    << s.waits << " for " << s.wait_time << ", timeouts " << s.timeouts << ", misses " << s.misses
    << ", failed " << s.failed << ", rejected " << s.rejected << ", cancelled " << s.cancelled
    << ", after close " << s.after_close << ", created " << s.created << ", create failures "
    << s.create_failures << ", destroyed " << s.destroyed;
  for (const auto why :
       {destroy_reason::check_failed, destroy_reason::probe_failed, destroy_reason::reset_failed,
        destroy_reason::exception, destroy_reason::broken, destroy_reason::silent,
        destroy_reason::endpoint_down}) {
    if (s.destroyed_for(why) > 0) t << ", " << to_string(why) << " " << s.destroyed_for(why);
  }
  t << ", leaks " << s.leaks;
  if (s.backend_failing) t << "; backend failing";
  if (s.suspended) t << "; suspended";
  if (s.closed) t << "; closed";
  return t.str();
}

/// One line, with no newline.
inline std::string to_string(const thread_pool_stats& s) {
  detail::text t;
  (t << "threads " << s.threads << " of ").limit(s.max_threads) << ": active " << s.active;
  (t << "; queued " << s.queued << " of ").limit(s.queue_capacity) << ", blocked " << s.blocked;
  t << "; submitted " << s.submitted << ", rejected " << s.rejected << ", completed " << s.completed
    << ", failed " << s.failed << ", cancelled " << s.cancelled;
  if (s.closed) t << "; closed";
  return t.str();
}

/// One line, with no newline.
inline std::string to_string(const failover_event& e) {
  constexpr const char* stages[] = {"begin", "error", "end", "abort"};
  detail::text t;
  t << e.endpoint << ": failover " << stages[static_cast<std::size_t>(e.stage)];
  if (e.failed_attempts > 0) t << ", failed attempts " << e.failed_attempts;
  if (e.error) t << ": " << e.error->what();
  return t.one_line();
}

/// Writes `to_string(e)`.
inline std::ostream& operator<<(std::ostream& out, const failover_event& e) {
  return out << to_string(e);
}
/// Writes `to_string(s)`.
inline std::ostream& operator<<(std::ostream& out, const thread_pool_stats& s) {
  return out << to_string(s);
}
/// Writes `to_string(s)`.
inline std::ostream& operator<<(std::ostream& out, const pool_stats& s) {
  return out << to_string(s);
}
/// Writes `to_string(e)`.
inline std::ostream& operator<<(std::ostream& out, const event& e) { return out << to_string(e); }

#if defined(__cpp_lib_format)
namespace detail {

template <class T, class... Types>
concept is_any_of = (std::same_as<T, Types> || ...);

template <class T>
concept formattable =
    is_any_of<T, pool_stats, thread_pool_stats, event, failover_event, acquire_error, options_error,
              settings_error, task_error, fault, errc, task_errc, event_kind, destroy_reason>;

}  // namespace detail
#endif

}  // namespace lendpool

#if defined(__cpp_lib_format)
namespace std {

/// Formats an error as its message, and anything else as `to_string` does. It takes the options of
/// a string, such as `{:>20}`.
template <lendpool::detail::formattable T>
struct formatter<T, char> : formatter<string_view, char> {
  /// Called by `std::format`.
  template <class Context>
  auto format(const T& value, Context& context) const {
    using as_text = formatter<string_view, char>;
    if constexpr (derived_from<T, exception>) {
      return as_text::format(value.what(), context);
    } else if constexpr (same_as<T, lendpool::fault>) {
      return as_text::format(value.message(), context);
    } else {
      return as_text::format(lendpool::to_string(value), context);
    }
  }
};

}  // namespace std
#endif
