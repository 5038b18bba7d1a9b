// Random work for a pool on a healthy backend: one that answers within the pool's timeouts.
#pragma once

#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

#include <lendpool/duration.hpp>

namespace comparison {

using namespace std::chrono_literals;
/// Times are running time: they count from the start, and leave out pauses of the process.
using span = std::chrono::nanoseconds;

struct call {
  span at;
  /// Unlike the other times, it runs on through a pause.
  span timeout;
  span hold;
  int key = 0;
};

/// How long the hooks take that begin at `from` or later.
struct speed {
  span from;
  span create;
  span probe;
};

struct pause {
  span at;
  span length;
};

struct workload {
  speed speed_at(span time) const {
    speed current = speeds.front();
    for (const speed& s : speeds) current = s.from <= time ? s : current;
    return current;
  }
  /// The length of all pauses before this time.
  span paused_before(span time) const {
    span total{};
    for (const pause& p : pauses) total += p.at < time ? p.length : span{};
    return total;
  }

  /// These three are in the order of time.
  std::vector<call> calls;
  std::vector<speed> speeds;
  std::vector<pause> pauses;
  std::size_t max_size = 10;
  /// The backend refuses a create at once if it has so many objects, counting those being made.
  std::size_t connection_limit = lendpool::unlimited;
};

/// What became of a workload.
struct outcome {
  /// For each call, the time until it had an object, pauses included. `unserved` if it had none.
  std::vector<span> waits;
  std::size_t made = 0;
  std::size_t thrown_away = 0;
  /// The pool began a failover, or made an object on the standby.
  bool left_endpoint = false;
};
inline constexpr span unserved = span::max();

/// Gives the same numbers with every standard library.
class dice {
 public:
  explicit dice(std::uint64_t seed) : engine_(seed) {}

  std::size_t below(std::size_t limit) { return static_cast<std::size_t>(engine_() % limit); }
  bool one_in(std::size_t n) { return below(n) == 0; }
  /// Each order of magnitude is equally likely.
  span between(span least, span most) {
    const double ratio = static_cast<double>(most.count()) / static_cast<double>(least.count());
    const double factor = std::pow(ratio, static_cast<double>(below(1'000'000)) / 1e6);
    return span{static_cast<span::rep>(static_cast<double>(least.count()) * factor)};
  }

 private:
  std::mt19937_64 engine_;
};

struct shape {
  std::size_t keys = 1;
  /// A burst may begin, and the speed may change, while the last burst is still being served.
  bool overlapping = false;
};

/// Bursts of callers with lulls between them. The backend's speed may change with each burst.
inline workload random_workload(dice& random, shape wanted) {
  workload w;
  w.max_size = 1 + random.below(12);
  if (random.one_in(4)) w.connection_limit = 1 + random.below(w.max_size);
  const auto random_speed = [&](span from) {
    return speed{from, random.between(1ms, 9900ms), random.between(100us, 3s)};
  };
  w.speeds.push_back(random_speed(0s));

  span now{};
  for (std::size_t bursts = 1 + random.below(4); bursts > 0; --bursts) {
    const span timeout = random.one_in(3) ? 30s : random.between(1s, 30s);
    const span hold = random.between(1ms, 2s);
    const span gap = random.between(10us, 1s);
    for (std::size_t calls = 1 + random.below(10); calls > 0; --calls) {
      now += random.between(gap / 2, gap * 2);
      const int key = static_cast<int>(random.below(wanted.keys));
      w.calls.push_back({now, timeout, random.between(hold / 2, hold * 2), key});
    }
    if (random.one_in(4)) {
      now += random.between(100us, 1s);
      w.pauses.push_back({now, random.between(100ms, 20s)});
    }
    now += wanted.overlapping ? random.between(100ms, 10s) : 45s;
    if (random.one_in(3)) w.speeds.push_back(random_speed(now));
  }
  return w;
}

/// Steady calls for a few live keys, among more keys than the cap has room for. Now and then a key
/// leaves the live ones and a new one joins, and some calls are for a key that never comes again.
inline workload changing_keys(dice& random) {
  workload w;
  w.max_size = 4 + random.below(9);
  w.speeds.push_back({0s, random.between(1ms, 300ms), random.between(100us, 10ms)});
  const std::size_t live = 1 + random.below(w.max_size);
  const std::size_t calls_per_change = 3 + random.below(20);
  const span hold = random.between(1ms, 300ms);
  const span gap = (hold + w.speeds[0].create) / static_cast<int>(1 + random.below(w.max_size / 2));
  span now{};
  for (std::size_t i = 0; i < 100; ++i) {
    now += random.between(gap / 4, gap * 3);
    const std::size_t key =
        random.one_in(10) ? 1000 + i : i / calls_per_change + random.below(live);
    w.calls.push_back({now, 5s, random.between(hold / 2, hold * 2), static_cast<int>(key)});
  }
  return w;
}

}  // namespace comparison
