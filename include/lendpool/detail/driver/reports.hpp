// The driver: errors and events, in words.
#pragma once

#include <algorithm>
#include <string>

#include "driver.hpp"

namespace lendpool::detail {

LENDPOOL_NOINLINE inline void driver::report(event e, const origin* from, bool unheard) noexcept {
  e.pool = options_.name;
  if (from) e.origin = from->name;
  if (meter* m = metering_.load(std::memory_order_acquire)) m->on_event(e);
  if (!options_.observer) return unheard ? write_to_stderr(e) : void();
  if (!reports_loans_ && (e.kind == event_kind::acquired || e.kind == event_kind::released)) return;
  if (const auto thrown = thrown_by([&] { options_.observer->on_event(e); })) {
    const acquire_error error = hook_failure("the observer", thrown);
    write_to_stderr({.kind = event_kind::hook_failed, .error = &error});
  }
}

void driver::report_failure(const char* hook, const std::exception_ptr& thrown,
                            const slot* s) noexcept {
  if (!thrown && !has_listener()) return;
  const acquire_error error = hook_failure(hook, thrown);
  report({.kind = event_kind::hook_failed, .error = &error, .hook = hook}, s ? s->origin : nullptr,
         thrown != nullptr);
}

LENDPOOL_COLD inline void driver::write_to_stderr(event e) noexcept {
  e.pool = options_.name;
  if (log_.admit(now())) thrown_by([&] { log_.write(to_string(e)); });
}

acquire_error driver::describe_fork() const noexcept {
  acquire_error error{errc::closed};
  thrown_by([&] {
    text t;
    t.pool(options_.name) << "closed: this is a forked child, and the objects are the parent's";
    error = {errc::closed, t.str()};
  });
  return error;
}

/// Under the lock.
LENDPOOL_COLD inline acquire_error driver::describe(lane& l, errc reason, ticks since,
                                                    ticks time) noexcept {
  acquire_error error{reason};
  thrown_by([&] {
    core_.gather(l, time);
    text t;
    t.pool(options_.name);
    if (keyed_) t << l.home.name << ": ";
    t << to_string(reason) << " after " << to_duration(time - since);
    if (core_.suspended()) t << ", suspended";
    t << " (size " << l.size << " of ";
    t.limit((std::min)(l.max_size, options_.max_size));
    if (keyed_) (t << ", all keys " << core_.size() << " of ").limit(options_.max_size);
    t << ", idle " << l.count(phase::resting) << ", leased " << l.count(phase::lent)
      << ", creating " << l.count(phase::creating) << ", probing " << l.tested() << ", destroying "
      << l.count(phase::destroying) << ", stuck " << l.stuck << ", waiting " << l.waiters.size()
      << ")";

    const origin* latest = nullptr;
    for (const origin& o : l.origins) {
      describe_origin(t, o, time);
      if (o.failures > 0 && o.last_failure && (!latest || o.failed_at > latest->failed_at)) {
        latest = &o;
      }
    }
    const acquire_error* cause = no_thread_ ? &*no_thread_
                                 : latest   ? &*latest->last_failure
                                            : nullptr;
    if (no_thread_) t << "; " << no_thread_->what();
    if (reason == errc::exhausted && options_.leak_after != never) describe_holders(t, l, time);
    error = {reason, t.str(), cause && reason == errc::backend_failing ? cause->cause() : nullptr};
    core_.dispatch(l, time);
  });
  return error;
}

LENDPOOL_COLD inline void driver::describe_origin(text& t, const origin& o, ticks now) {
  const auto begin = [&]() -> text& {
    return !o.lane->router ? t << "; " : t << "; " << o.name << ": ";
  };
  if (o.marked == origin::mark::down) begin() << "marked down";
  if (o.marked == origin::mark::drained) begin() << "drained";
  if (o.quiet()) begin() << (o.silent ? "a probe" : "a create") << " has had no answer";
  if (o.last_failure) {
    begin() << "last failure " << to_duration(now - o.failed_at)
            << " ago: " << o.last_failure->what();
  }
}

LENDPOOL_COLD inline void driver::describe_holders(text& t, lane& l, ticks now) {
  core::rank_loans(l);
  const slot* s = l.lent.front();
  for (int named = 0; s && named < 3; ++named, s = l.lent.next(*s)) {
    t << (named == 0 ? "; longest holders: " : ", ") << s->site.get() << " for "
      << to_duration(now - s->proven_at.get());
  }
}

}  // namespace lendpool::detail
