// Promise 11, slow is not dead: on random healthy backends, a pool does no worse than a plain pool.
// LENDPOOL_COMPARISON_SEEDS=N tries N seeds of each kind.
#include <algorithm>
#include <cstdlib>

#include "support/catch.hpp"
#include "support/plain_pool.hpp"
#include "support/replay.hpp"

namespace comparison {
namespace {

std::size_t seeds() {
  const char* wanted = std::getenv("LENDPOOL_COMPARISON_SEEDS");
  return wanted ? std::stoull(wanted) : 120;
}

/// Whether the plain pool served the call without luck: it had an eighth of its timeout to spare,
/// even if it had needed a new object from the backend at its slowest, and a pause had caught it.
bool had_time_to_spare(const workload& w, const call& c, span plain_wait) {
  if (plain_wait == unserved) return false;
  span create{};
  span probe{};
  for (const speed& s : w.speeds) {
    if (s.from > c.at + c.timeout) break;
    create = std::max(create, s.create);
    probe = std::max(probe, s.probe);
  }
  const span paused = w.paused_before(c.at + c.timeout) - w.paused_before(c.at);
  return std::max(plain_wait, create + probe) + paused <= c.timeout * 7 / 8;
}

/// Whether docs/failover.md gives the pool a reason to leave this primary.
bool may_be_left(const workload& w) {
  const auto much_slower = [](span later, span earlier) {
    return later > 300ms && later > 4 * earlier;
  };
  speed fastest = w.speeds.front();
  for (const speed& s : w.speeds) {
    if (much_slower(s.probe, fastest.probe) ||
        much_slower(s.create + s.probe, fastest.create + fastest.probe)) {
      return true;
    }
    fastest = {{}, std::min(fastest.create, s.create), std::min(fastest.probe, s.probe)};
  }
  // A pause that ends before any timer is due cannot be told from a slow hook.
  const call& first = w.calls.front();
  const span create = w.speed_at(first.at).create;
  const span first_object = first.at + create + w.speed_at(first.at + create).probe;
  const auto since_first = [&](span t) { return t - first.at + w.paused_before(t); };
  return since_first(first.at + create) >= 10s ||
         std::any_of(w.calls.begin(), w.calls.end(), [&](const call& c) {
           const bool cannot_wait =
               c.at < first_object &&
               since_first(first_object) > (since_first(c.at) + c.timeout) * 3 / 4;
           const bool seems_dead = w.connection_limit < w.max_size && c.hold >= 800ms;
           return cannot_wait || seems_dead;
         });
}

/// Sums up the runs of one kind of pool.
class scorecard {
 public:
  void add(const workload& w, shape kind, const outcome& ours) {
    const outcome plain = plain_pool::run(w);
    std::size_t wronged = 0;
    for (std::size_t i = 0; i < w.calls.size(); ++i) {
      if (!had_time_to_spare(w, w.calls[i], plain.waits[i])) continue;
      ++compared_;
      if (ours.waits[i] == unserved) ++wronged;
    }
    CHECK(ours.thrown_away <= plain.thrown_away);
    CHECK_FALSE(ours.left_endpoint);
    made_ += ours.made;
    made_by_plain_ += plain.made;
    if (kind.overlapping) {
      // Creates that were held back for one burst can leave a backlog for the next.
      if (wronged > 0 || ours.made > plain.made + kind.keys) ++worse_;
    } else {
      CHECK(wronged == 0);
      CHECK(ours.made <= plain.made + kind.keys);
    }
  }

  void check_totals(std::size_t runs) const {
    CHECK(compared_ >= 7 * runs);
    CHECK(made_ <= made_by_plain_);
    CHECK(worse_ <= runs / 50);
  }

 private:
  std::size_t compared_ = 0;
  std::size_t made_ = 0;
  std::size_t made_by_plain_ = 0;
  std::size_t worse_ = 0;
};

/// Calls `play(dice&, shape, scorecard&)` for each seed. Every other workload overlaps.
template <class Play>
void for_each_seed(Play play) {
  scorecard score;
  for (std::size_t seed = 0; seed < seeds(); ++seed) {
    CAPTURE(seed);
    dice random{seed};
    play(random, shape{.overlapping = seed % 2 == 1}, score);
  }
  score.check_totals(seeds());
}

TEST_CASE("on a healthy backend, a pool does no worse than a plain pool") {
  for_each_seed([](dice& random, shape kind, scorecard& score) {
    const workload w = random_workload(random, kind);
    score.add(w, kind, replay{w}.on_pool());
  });
}

TEST_CASE("on a healthy primary, failover does no worse than a plain pool, and stays there") {
  for_each_seed([](dice& random, shape kind, scorecard& score) {
    workload w = random_workload(random, kind);
    while (may_be_left(w)) w = random_workload(random, kind);
    score.add(w, kind, replay{w}.on_failover());
  });
}

TEST_CASE("on healthy backends, keys that have room do no worse than plain pools") {
  for_each_seed([](dice& random, shape kind, scorecard& score) {
    kind.keys = 1 + random.below(4);
    workload w = random_workload(random, kind);
    w.max_size = 2 * (w.calls.size() + kind.keys);
    w.connection_limit = lendpool::unlimited;
    score.add(w, kind, replay{w}.on_keyed_pool());
  });
}

TEST_CASE("at the cap, changing keys are served as by a plain pool, and with no more creates") {
  std::size_t made = 0;
  std::size_t made_by_plain = 0;
  for (std::size_t seed = 0; seed < seeds() / 4; ++seed) {
    CAPTURE(seed);
    dice random{seed};
    const workload w = changing_keys(random);
    const outcome plain = plain_pool::run(w);
    const outcome ours = replay{w}.on_keyed_pool();
    REQUIRE(std::ranges::count(plain.waits, unserved) == 0);
    REQUIRE(plain.thrown_away > 0);
    CHECK(std::ranges::count(ours.waits, unserved) == 0);
    CHECK(ours.made <= plain.made * 6 / 5);
    made += ours.made;
    made_by_plain += plain.made;
  }
  CHECK(made <= made_by_plain);
}

}  // namespace
}  // namespace comparison
