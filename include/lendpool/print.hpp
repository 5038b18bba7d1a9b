// Statistics and events as text.
#pragma once

#include <ostream>
#include <string>

#include "detail/support/text.hpp"
#include "observer.hpp"
#include "stats.hpp"
#include "thread_pool_stats.hpp"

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

}  // namespace lendpool
