// What the driver is given: the policies' traits, calls that must wait, and running jobs.
#pragma once

#include <algorithm>
#include <cstdint>
#include <stop_token>

#include "../../clock.hpp"
#include "../../context.hpp"
#include "../../observer.hpp"
#include "../arena.hpp"
#include "../core/parts.hpp"

namespace lendpool::detail {

/// What the driver needs to know of the policies' types.
struct policy_traits {
  cell_layout layout;
  storage_kind storage;
  std::size_t fixed_capacity;
  bool probes;
  bool resets;
  bool inspects;
  bool restores;
  /// `create` or `probe` returns a future.
  bool asynchronous;
  bool wants_stop_tokens;
};

enum class limit_kind : std::uint8_t {
  timeout,
  deadline,
  usual,  ///< `acquire_timeout`.
  none,   ///< No wait, and any object that was proven within `keep_alive`.
};

/// What an acquire got without waiting.
struct attempt {
  detail::slot* slot = nullptr;
  /// If the hooks rejected an object: when it was taken, provided that the pool keeps time.
  ticks started = long_ago;
};

/// One call of an acquire form, once it has found nothing idle.
struct request {
  ticks limit = 0;
  limit_kind kind{};
  const std::stop_token* stop = nullptr;
  source_location site{};
  /// From its `attempt`.
  ticks started = long_ago;
};

/// An observer of the library's own, which can be added to a running pool and may outlive it.
class meter : public observer {
 public:
  /// Once it returns, the driver must not be touched.
  virtual void pool_is_going() noexcept = 0;
};

enum class job_stage : std::uint8_t { queued, create, probe };

struct running_job : job {
  /// The hook is held to `held_to`, and told to end by then or by `hurry`.
  void set_deadline(timebase clock, ticks held_to, ticks hurry) noexcept {
    limit = held_to;
    context = lendpool::context{clock.to_user((std::min)(held_to, hurry)), stop.get_token()};
  }
  LENDPOOL_COLD ~running_job() = default;

  links<running_job> resumed_link;
  lendpool::context context;
  ticks limit = forever;
  std::stop_source stop{std::nostopstate};
  const std::stop_token* caller_stop = nullptr;
  maybe_error failure;
  /// The last hook that it called.
  job_stage stage = job_stage::queued;
  bool has_object = false;
  bool allocated = false;
};

}  // namespace lendpool::detail
