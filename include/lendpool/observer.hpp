// Watching a pool.
#pragma once

#include <string>
#include <string_view>

#include "error.hpp"
#include "stats.hpp"

namespace lendpool {

/// What has happened. Each kind's comment names the fields of `event` that it sets.
enum class event_kind {
  acquired,        ///< `elapsed`: the wait, zero for a hit. `where`.
  released,        ///< `elapsed`: the loan. `where`.
  acquire_failed,  ///< `elapsed`: the wait. `error`, `where`.
  created,         ///< `elapsed`: the create and its first probe.
  create_failed,   ///< `elapsed`, `error`.
  probed,          ///< A probe passed. `elapsed`.
  hook_failed,     ///< A hook threw, overran or rejected its object. `hook`, `error`.
  hook_stuck,      ///< A hook is still running at its deadline. `hook`, `elapsed`.
  destroyed,       ///< `reason`. `elapsed`: the object's age.
  leaked,          ///< A lease is older than `leak_after`. `elapsed`, `where`.
  endpoint_down,   ///< `error`, if a create failed.
  endpoint_up,     ///< An endpoint that was down works again, or was marked up.
  invalidated,     ///< `invalidate_all()` was called.
  reconfigured,    ///< A setting was changed.
  suspended,       ///< `suspend` was called.
  resumed,         ///< `resume` was called.
  closed,          ///< The pool was closed.
};

/// The enumerator's name.
constexpr const char* to_string(event_kind kind) noexcept {
  constexpr const char* names[] = {
      "acquired",    "released",     "acquire_failed", "created", "create_failed", "probed",
      "hook_failed", "hook_stuck",   "destroyed",      "leaked",  "endpoint_down", "endpoint_up",
      "invalidated", "reconfigured", "suspended",      "resumed", "closed"};
  return names[static_cast<int>(kind)];
}

/// One thing that has happened in a pool. `event_kind` says which fields are set. Views and
/// pointers last until `on_event` returns.
struct event {
  /// What has happened.
  event_kind kind{};
  /// The pool's name.
  std::string_view pool{};
  /// The name of the endpoint or key that the event concerns, if any.
  std::string_view origin{};
  /// How long it took. `event_kind` says what is timed.
  duration elapsed{};
  /// The failure, or null.
  const acquire_error* error = nullptr;
  /// The hook's name, such as "probe".
  const char* hook = "";
  /// Why the object was destroyed.
  destroy_reason reason{};
  /// The call that acquired the object.
  source_location where{};
  /// Always 1 for an observer. Histograms sample short loans, and each stands for this many.
  std::uint32_t weight = 1;
};

/// One line with no newline, whatever the names and errors in it hold.
LENDPOOL_NOINLINE inline std::string to_string(const event& e) {
  using kind = event_kind;
  detail::text t;
  t.pool(e.pool);
  if (!e.origin.empty()) t << e.origin << ": ";
  t << to_string(e.kind);
  if (e.kind == kind::hook_stuck) t << " in " << e.hook;
  if (e.kind == kind::destroyed) t << " (" << to_string(e.reason) << ")";
  if (e.elapsed != duration{}) t << " after " << e.elapsed;
  if (e.where.line() != 0) {
    t << (e.kind == kind::acquire_failed ? ", called at " : ", acquired at ") << e.where;
  }
  if (e.error) {
    // The error of an acquire begins with the pool's name too.
    const std::string name = detail::text{}.pool(e.pool).str();
    const std::string_view what = e.error->what();
    t << ": " << what.substr(what.starts_with(name) ? name.size() : 0);
  }
  return t.one_line();
}

/// Is told of a pool's events.
/// Set it as `options::observer`. It is called from many threads at once, never under a pool lock,
/// and may call back into the pool. What it throws is written to standard error.
class observer {
 public:
  /// The pool shares its observer, and keeps it for as long as events can happen.
  virtual ~observer() = default;

  /// Called once for each event, on the thread on which it happened.
  virtual void on_event(const event& e) = 0;
  /// Whether to be told of `acquired` and `released`, which cost two clock readings a loan.
  /// Asked once.
  virtual bool wants_loans() const noexcept { return true; }
};

}  // namespace lendpool
