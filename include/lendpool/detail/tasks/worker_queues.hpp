// The workers' own queues, and how other threads find them.
#pragma once

#include <cstddef>
#include <utility>

#include "../support/assert.hpp"
#include "../support/list.hpp"
#include "local_queue.hpp"
#include "queued_task.hpp"
#include "task_counters.hpp"

namespace lendpool::detail::tasks {

/// The tasks that one worker has posted, and that worker's counts. When the worker ends, a later
/// worker reuses the queue and goes on counting.
class worker_queue {
 public:
  explicit worker_queue(std::size_t queue_number) noexcept : number_(queue_number) {}

  /// From 1 up. The worker's thread is named by it.
  std::size_t number() const noexcept { return number_; }
  /// Whether other threads can find the queue. Only its worker may ask.
  bool is_listed() const noexcept { return is_listed_; }

  alignas(2 * cache_line) local_queue<queued_task> entries;
  alignas(cache_line) task_counters counters;

 private:
  friend class worker_queues;

  alignas(2 * cache_line) atomic<worker_queue*> next_listed_{nullptr};
  bool is_listed_ = false;
  const std::size_t number_;
  // Guarded by the pool's lock.
  worker_queue* previous_listed_ = nullptr;
  links<worker_queue> all_link_;
  links<worker_queue> unused_link_;
};

/// Owns every `worker_queue`, and keeps a list of the queues that may hold tasks. A worker lists
/// its queue before it pushes, and unlists it before it parks or ends. A thread that looks for work
/// walks only that list, so the cost does not grow with the number of parked threads.
///
/// The walk needs no lock. A queue lives as long as the pool, joins the list at the front, and
/// keeps its forward link when it leaves. So a walk misses no queue that stays listed.
class worker_queues {
 public:
  worker_queues() = default;
  worker_queues(const worker_queues&) = delete;
  worker_queues& operator=(const worker_queues&) = delete;
  ~worker_queues() {
    for (worker_queue& queue : all_) delete &queue;
  }

  // These need the pool's lock.

  /// Every queue, whether it is in use or not.
  const auto& all() const noexcept { return all_; }
  /// Makes sure that at least `count` queues exist. Throws `std::bad_alloc`.
  void reserve(std::size_t count) {
    for (; count_ < count; ++count_) {
      auto* added = new worker_queue{count_ + 1};
      all_.push_back(*added);
      unused_.push_back(*added);
    }
  }
  /// Gives an unused queue to a new worker.
  worker_queue& acquire() noexcept {
    LENDPOOL_ASSERT(!unused_.empty(), "a queue is reserved before its worker starts");
    return *unused_.pop_front();
  }
  /// Takes back the queue of a worker that ends.
  void release(worker_queue& queue) noexcept {
    LENDPOOL_ASSERT(!queue.is_listed_, "a worker unlists its queue before it ends");
    unused_.push_back(queue);
  }

  void enlist(worker_queue& queue) noexcept {
    LENDPOOL_ASSERT(!queue.is_listed_, "a queue is in the list once");
    worker_queue* const next = first_listed_.load(std::memory_order_relaxed);
    queue.is_listed_ = true;
    queue.previous_listed_ = nullptr;
    if (next) next->previous_listed_ = &queue;
    store_link(queue.next_listed_, next);
    first_listed_.store(&queue, std::memory_order_seq_cst);
  }
  /// `queue` must be empty. Does nothing if it is not listed.
  void unlist(worker_queue& queue) noexcept {
    if (!std::exchange(queue.is_listed_, false)) return;
    worker_queue* const previous = queue.previous_listed_;
    worker_queue* const next = queue.next_listed_.load(std::memory_order_relaxed);
    if (next) next->previous_listed_ = previous;
    store_link(previous ? previous->next_listed_ : first_listed_, next);
  }

  // These need no lock.

  /// The entries in all the queues. A result of 0 is reliable in the sense of `spinning_workers`.
  std::size_t size() const noexcept {
    std::size_t total = 0;
    for (worker_queue* queue = first_listed_.load(std::memory_order_seq_cst); queue;
         queue = load_link(queue->next_listed_)) {
      total += queue->entries.size();
    }
    return total;
  }
  /// A cheap hint, which may miss a push that is under way.
  bool looks_empty() const noexcept {
    for (auto* queue = load_link(first_listed_); queue; queue = load_link(queue->next_listed_)) {
      if (!queue->entries.looks_empty()) return false;
    }
    return true;
  }
  /// Takes the oldest entry of the first queue that has one, starting at `victim`, which may be
  /// null. Moves `victim` past that queue, so that the queues take turns.
  bool steal(worker_queue*& victim, queued_task& entry) const noexcept {
    const auto steal_between = [&](worker_queue* queue, const worker_queue* end) {
      for (; queue && queue != end; queue = load_link(queue->next_listed_)) {
        if (!queue->entries.pop(queue_end::oldest, entry)) continue;
        victim = load_link(queue->next_listed_);
        return true;
      }
      return false;
    };
    return steal_between(victim, nullptr) || steal_between(load_link(first_listed_), victim);
  }

 private:
  static void store_link(atomic<worker_queue*>& link, worker_queue* to) noexcept {
    link.store(to, std::memory_order_release);
  }
  static worker_queue* load_link(const atomic<worker_queue*>& link) noexcept {
    return link.load(std::memory_order_acquire);
  }

  atomic<worker_queue*> first_listed_{nullptr};
  alignas(cache_line) list<worker_queue, &worker_queue::all_link_> all_;
  list<worker_queue, &worker_queue::unused_link_> unused_;
  std::size_t count_ = 0;
};

}  // namespace lendpool::detail::tasks
