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
    << s.stuck << "; acquired " << s.acquired << ", timeouts " << s.timeouts << ", rejected "
    << s.rejected << ", created " << s.created << ", create failures " << s.create_failures
    << ", destroyed " << s.destroyed << ", leaks " << s.leaks;
  if (s.backend_failing) t << "; backend failing";
  if (s.suspended) t << "; suspended";
  if (s.closed) t << "; closed";
  return t.str();
}

inline std::string to_string(const thread_pool_stats& s) {
  detail::text t;
  (t << "threads " << s.threads << " of ").limit(s.max_threads) << ": active " << s.active;
  (t << "; queued " << s.queued << " of ").limit(s.queue_capacity) << ", blocked " << s.blocked;
  t << "; submitted " << s.submitted << ", rejected " << s.rejected << ", completed " << s.completed
    << ", failed " << s.failed << ", cancelled " << s.cancelled;
  if (s.closed) t << "; closed";
  return t.str();
}

inline std::ostream& operator<<(std::ostream& out, const thread_pool_stats& s) {
  return out << to_string(s);
}
inline std::ostream& operator<<(std::ostream& out, const pool_stats& s) {
  return out << to_string(s);
}
inline std::ostream& operator<<(std::ostream& out, const event& e) { return out << to_string(e); }

}  // namespace lendpool
