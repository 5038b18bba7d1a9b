// A model of the pool that anyone writes: a free list, and each caller that finds it empty creates
// its own object. It runs the same hooks as lendpool does, and needs no thread.
#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <map>

#include "workload.hpp"

namespace comparison {

/// A caller that the backend refuses waits for a return.
/// With keys it has a free list for each. When it is full, it gives up the longest unused object of
/// another key.
class plain_pool {
 public:
  static outcome run(const workload& w) {
    plain_pool pool{w};
    for (std::size_t i = 0; i < w.calls.size(); ++i) {
      pool.events_.emplace(w.calls[i].at, [&pool, i] { pool.line_.push_back(i); });
    }
    while (!pool.events_.empty()) {
      const auto next = pool.events_.extract(pool.events_.begin());
      pool.now_ = next.key();
      next.mapped()();
      while (!pool.line_.empty() && pool.try_serve(pool.line_.front())) pool.line_.pop_front();
    }
    return pool.outcome_;
  }

 private:
  struct object {
    int key;
    span lent_at;
  };
  static constexpr span probe_after = 500ms;

  explicit plain_pool(const workload& w) : work_(w) {
    outcome_.waits.assign(w.calls.size(), unserved);
  }

  span wait_of(const call& c) const {
    return now_ - c.at + work_.paused_before(now_) - work_.paused_before(c.at);
  }

  /// Returns false if the caller has to wait for a return.
  bool try_serve(std::size_t caller) {
    const call& c = work_.calls[caller];
    if (wait_of(c) > c.timeout) return true;
    const auto found =
        std::find_if(idle_.rbegin(), idle_.rend(), [&](const object& o) { return o.key == c.key; });
    if (found != idle_.rend()) {
      const bool needs_probe = now_ - found->lent_at >= probe_after;
      idle_.erase(std::next(found).base());
      lend_after(needs_probe ? work_.speed_at(now_).probe : span{}, caller);
      return true;
    }
    if (size() == std::min(work_.max_size, work_.connection_limit)) {
      if (idle_.empty()) return false;
      idle_.pop_front();
      ++outcome_.thrown_away;
    }
    ++outcome_.made;
    const span create = work_.speed_at(now_).create;
    lend_after(create + work_.speed_at(now_ + create).probe, caller);
    return true;
  }

  /// An object that comes too late for its caller is kept.
  void lend_after(span hooks, std::size_t caller) {
    events_.emplace(now_ + hooks, [this, caller] {
      const call& c = work_.calls[caller];
      const bool in_time = wait_of(c) <= c.timeout;
      if (in_time) outcome_.waits[caller] = wait_of(c);
      events_.emplace(now_ + (in_time ? c.hold : span{}),
                      [this, lent = object{c.key, now_}] { idle_.push_back(lent); });
    });
  }

  std::size_t size() const { return outcome_.made - outcome_.thrown_away; }

  const workload& work_;
  span now_{};
  std::multimap<span, std::function<void()>> events_;
  std::deque<std::size_t> line_;
  std::deque<object> idle_;
  outcome outcome_;
};

}  // namespace comparison
