// The workers' own queues and counters, and how other threads find them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "../support/list.hpp"
#include "local_queue.hpp"
#include "task.hpp"

namespace lendpool::detail {

struct task_tally {
  /// Has one writer at a time.
  class counter {
   public:
    void add() noexcept {
      value_.store(value_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
    }
    std::uint64_t get() const noexcept { return value_.load(std::memory_order_acquire); }

   private:
    atomic<std::uint64_t> value_{0};
  };

  counter submitted, started, completed, failed, cancelled;
};

/// What a worker leaves to its successor.
struct station {
  alignas(2 * cache_line) local_queue<raw_task> queue;
  alignas(cache_line) task_tally counts;

  alignas(2 * cache_line) atomic<station*> next_open{nullptr};
  /// Only its worker changes it.
  bool is_open = false;
  std::size_t number = 0;
  // Guarded by the scheduler's lock.
  station* previous_open = nullptr;
  links<station> link;
  links<station> vacant_link;
};

/// A worker opens its station before it pushes, and closes it before it parks or leaves. Looking
/// for work visits only the open ones, so its cost does not follow the number of threads.
///
/// That needs no lock. Stations are never freed, open at the front, and keep their link when they
/// close, so a walk reaches every station that is open throughout.
class stations {
 public:
  stations() = default;
  stations(const stations&) = delete;
  stations& operator=(const stations&) = delete;
  ~stations() {
    for (station& s : all_) delete &s;
  }

  // These need the scheduler's lock.

  const list<station>& all() const noexcept { return all_; }
  /// Throws `std::bad_alloc`.
  void reserve(std::size_t count) {
    while (count_ < count) {
      auto* added = new station;
      added->number = ++count_;
      all_.push_back(*added);
      vacant_.push_back(*added);
    }
  }
  /// Needs one that was reserved.
  station& occupy() noexcept { return *vacant_.pop_front(); }
  void vacate(station& s) noexcept { vacant_.push_back(s); }

  void open(station& s) noexcept {
    station* const next = first_open_.load(std::memory_order_relaxed);
    s.is_open = true;
    s.previous_open = nullptr;
    if (next) next->previous_open = &s;
    point(s.next_open, next);
    first_open_.store(&s, std::memory_order_seq_cst);
  }
  /// Its queue is empty.
  void close(station& s) noexcept {
    if (!std::exchange(s.is_open, false)) return;
    station* const next = s.next_open.load(std::memory_order_relaxed);
    if (next) next->previous_open = s.previous_open;
    point(s.previous_open ? s.previous_open->next_open : first_open_, next);
  }

  // These do not.

  /// An answer of 0 misses no push: see `search_party`.
  std::size_t queued() const noexcept {
    std::size_t entries = 0;
    for (station* s = first_open_.load(std::memory_order_seq_cst); s; s = follow(s->next_open)) {
      entries += s->queue.size();
    }
    return entries;
  }
  /// A hint, which may miss a push that is under way.
  bool look_empty() const noexcept {
    for (station* s = follow(first_open_); s; s = follow(s->next_open)) {
      if (!s->queue.looks_empty()) return false;
    }
    return true;
  }
  /// Takes the oldest task of the first station from `victim` on that has one, and moves `victim`
  /// past it, so that each gets a turn.
  bool steal(station*& victim, raw_task& entry) const noexcept {
    const auto rob = [&](station* s, const station* end) {
      for (; s && s != end; s = follow(s->next_open)) {
        if (!s->queue.pop(queue_end::oldest, entry)) continue;
        victim = follow(s->next_open);
        return true;
      }
      return false;
    };
    return rob(victim, nullptr) || rob(follow(first_open_), victim);
  }

 private:
  static void point(atomic<station*>& from, station* to) noexcept {
    from.store(to, std::memory_order_release);
  }
  static station* follow(const atomic<station*>& from) noexcept {
    return from.load(std::memory_order_acquire);
  }

  atomic<station*> first_open_{nullptr};
  alignas(cache_line) list<station> all_;
  list<station, &station::vacant_link> vacant_;
  std::size_t count_ = 0;
};

}  // namespace lendpool::detail
