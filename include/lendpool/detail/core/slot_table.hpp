// The slots of one subpool, by state. Every change of a slot's state goes through here.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "../support/assert.hpp"
#include "origin.hpp"
#include "slot_storage.hpp"

namespace lendpool::detail {

class slot_table {
 public:
  explicit slot_table(slot_storage& storage) noexcept : storage_(&storage) {}

  std::size_t size() const noexcept { return size_; }
  std::size_t peak_size() const noexcept { return peak_size_; }
  std::size_t count(slot_state state) const noexcept { return counts_[index(state)]; }
  /// Slots that are neither being created nor being destroyed.
  std::size_t objects() const noexcept {
    return size_ - count(slot_state::creating) - count(slot_state::destroying);
  }
  /// Slots that a probe or the eviction predicate has.
  std::size_t under_test() const noexcept {
    return count(slot_state::probing) + count(slot_state::keeping_alive) +
           count(slot_state::inspecting);
  }
  /// Slots that are on loan, or may be.
  std::size_t out() const noexcept { return count(slot_state::leased) + count(slot_state::cached); }

  /// Slots that are idle, or may be.
  std::size_t maybe_free() const noexcept {
    return count(slot_state::idle) + count(slot_state::cached);
  }
  /// Whether the storage has a slot to lend.
  bool has_unlent() const noexcept { return count(slot_state::idle) + cached_in_storage_ > 0; }

  /// In the order of return. A slot keeps its place during a keep-alive probe or an inspection, so
  /// not all of these are in the state `idle`.
  const list<slot>& idle() const noexcept { return idle_; }
  const list<slot>& cached() const noexcept { return cached_; }
  const list<slot>& leased() const noexcept { return leased_; }

  /// All loans so far. Hits count only in their slot, so this visits every slot.
  std::uint64_t loans() const noexcept {
    std::uint64_t total = unlisted_loans_;
    for (const list<slot>* slots : {&idle_, &cached_, &leased_}) {
      for (const slot& s : *slots) total += s.uses.get();
    }
    return total;
  }

  /// Lets the storage allocate before one more slot is added. Throws what the storage throws.
  void reserve_one_more(std::size_t max_size) {
    if (size_ < reserved_) return;
    const std::size_t wanted = std::clamp(max_size, size_ + 1, 2 * size_ + 1);
    storage_->reserve(wanted);
    reserved_ = wanted;
  }

  /// Takes in a vacant slot, whose create is about to be queued.
  void add(slot& s, origin& from) noexcept {
    LENDPOOL_ASSERT(s.state == slot_state::vacant, "only a vacant slot gets a create");
    s.state = slot_state::creating;
    s.is = {};
    s.uses.set(0);
    s.site.set({});
    ++counts_[index(s.state)];
    peak_size_ = (std::max)(peak_size_, ++size_);
    join(s, from);
  }

  /// Gives up a slot whose create has failed, or whose object has been destroyed.
  void remove(slot& s) noexcept {
    LENDPOOL_ASSERT(s.state == slot_state::creating || s.state == slot_state::destroying,
                    "a slot that is freed has no object");
    if (s.state == slot_state::creating) --s.origin->objects;
    --s.origin->slots;
    --counts_[index(s.state)];
    --size_;
    s.state = slot_state::vacant;
  }

  /// For a slot whose create has not called the factory yet.
  static void change_origin(slot& s, origin& to) noexcept {
    --s.origin->slots;
    --s.origin->objects;
    join(s, to);
  }

  void move(slot& s, slot_state to) noexcept {
    const slot_state from = std::exchange(s.state, to);
    LENDPOOL_ASSERT(from != slot_state::vacant && from != slot_state::destroying && from != to &&
                        to != slot_state::vacant && to != slot_state::creating,
                    "a slot moves from its create to its destroy");
    if (preferred_ == &s) preferred_ = nullptr;
    --counts_[index(from)];
    ++counts_[index(to)];

    list<slot>* const old_list = list_for(from);
    list<slot>* const new_list = list_for(to);
    if (old_list != new_list) {
      if (upkeep_cursor_ == &s) upkeep_cursor_ = idle_.next(s);
      old_list ? old_list->erase(s) : void(unlisted_loans_ -= s.uses.get());
      new_list ? new_list->push_back(s) : void(unlisted_loans_ += s.uses.get());
    }

    if (to == slot_state::idle) {
      newest_proof_ = (std::max)(newest_proof_, s.proven_at.get());
      put_back(s);
    } else if (s.is.stored && (new_list != &idle_ || storage_->reads_objects())) {
      s.is.stored = false;
      storage_->remove(s);
    }
    if (to == slot_state::destroying) --s.origin->objects;
  }

  /// The idle slot that the storage would lend. The caller must move it, or put it back.
  slot& take_chosen(const void* preference = nullptr) noexcept {
    LENDPOOL_ASSERT(count(slot_state::idle) > 0, "there is an idle slot to choose");
    if (slot* s = std::exchange(preferred_, nullptr)) {
      s->is.stored = false;
      storage_->remove(*s);
      return *s;
    }
    for (;;) {
      slot& s = preference ? storage_->take_preferred(preference) : storage_->take();
      LENDPOOL_ASSERT(s.is.stored, "a storage gives only an object that it holds");
      if (s.state == slot_state::cached) make_idle(s);
      s.is.stored = false;
      if (s.state == slot_state::idle) return s;
    }
  }

  // Hits under `caching::in_storage`. `Storage` is the final type of the storage.

  /// Takes the storage's choice, if that slot is cached. Otherwise the choice is kept for the next
  /// `take_chosen`, and the result is null.
  template <class Storage>
  LENDPOOL_INLINE slot* take_cached() noexcept {
    if (rarely(cached_in_storage_ == 0 || preferred_)) return nullptr;
    slot& s = static_cast<Storage*>(storage_)->take();
    LENDPOOL_ASSERT(s.is.stored, "a storage gives only an object that it holds");
    s.is.stored = false;
    if (usually(s.state == slot_state::cached)) return &leave_storage(s);
    if (s.state == slot_state::idle) keep_chosen(s);
    return nullptr;
  }
  /// Takes back a borrowed slot, unless the core must see its return.
  template <class Storage>
  LENDPOOL_INLINE bool put_cached(slot& s) noexcept {
    if (rarely(s.state != slot_state::cached)) return false;
    ++cached_in_storage_;
    s.in_cache.store(true, std::memory_order_relaxed);
    s.is.stored = true;
    static_cast<Storage*>(storage_)->put(s);
    return true;
  }
  /// For a slot that `put_cached` has stored. Returns it, as if it had been lent again.
  LENDPOOL_INLINE slot& leave_storage(slot& s) noexcept {
    --cached_in_storage_;
    s.in_cache.store(false, std::memory_order_relaxed);
    return s;
  }
  /// The storage has chosen this idle slot, and it is still to be lent.
  LENDPOOL_NOINLINE void keep_chosen(slot& s) noexcept {
    put_back(s);
    preferred_ = &s;
  }

  /// Has this idle slot chosen next, whatever the storage thinks. Returns false if it already was.
  bool prefer(slot& s) noexcept { return std::exchange(preferred_, &s) != &s; }

  /// Makes sure that the storage holds an idle slot.
  void put_back(slot& s) noexcept {
    if (s.is.stored) return;
    s.is.stored = true;
    storage_->put(s);
  }

  /// The idle slot that was returned first.
  slot& coldest() const noexcept {
    LENDPOOL_ASSERT(count(slot_state::idle) > 0, "there is an idle slot");
    slot* s = idle_.front();
    while (s->state != slot_state::idle) s = idle_.next(*s);
    return *s;
  }

  /// The newest idle slot, or null.
  slot* warmest() const noexcept {
    slot* s = idle_.back();
    while (s && s->state != slot_state::idle) s = idle_.prev(*s);
    return s;
  }

  /// The newest idle slot that is not suspect and was proven after `limit`, or null.
  slot* find_proven_after(ticks limit) noexcept {
    if (newest_proof_ <= limit) return nullptr;
    ticks newest = long_ago;
    for (slot* s = idle_.back(); s; s = idle_.prev(*s)) {
      if (s->state != slot_state::idle || s->generation != s->origin->generation) continue;
      if (s->proven_at.get() > limit) return s;
      newest = (std::max)(newest, s->proven_at.get());
    }
    newest_proof_ = newest;
    return nullptr;
  }

  /// The place in `idle()` at which keep-alive probes and inspections go on. Null at the end.
  slot* upkeep_cursor() const noexcept { return upkeep_cursor_; }
  void set_upkeep_cursor(slot* s) noexcept { upkeep_cursor_ = s; }

  /// Puts the oldest lease first. Leases that an earlier call sorted are older than all others.
  LENDPOOL_COLD void sort_leases() noexcept {
    std::size_t unsorted = 0;
    for (slot* s = leased_.back(); s && !s->is.sorted; s = leased_.prev(*s)) {
      s->is.sorted = true;
      ++unsorted;
    }
    auto sorted = leased_.take_sorted(unsorted, [](const slot& s) { return s.proven_at.get(); });
    while (slot* s = sorted.pop_front()) leased_.push_back(*s);
  }

 private:
  static constexpr std::size_t index(slot_state s) noexcept { return static_cast<std::size_t>(s); }

  /// For a cached slot that the storage has chosen. Its return was not timed.
  LENDPOOL_NOINLINE void make_idle(slot& s) noexcept {
    s.idle_since = (std::max)(s.idle_since, s.proven_at.get());
    move(leave_storage(s), slot_state::idle);
  }

  static void join(slot& s, origin& from) noexcept {
    s.origin = &from;
    ++from.slots;
    ++from.objects;
  }

  /// Null for the states in which the slot belongs to the job queue.
  list<slot>* list_for(slot_state state) noexcept {
    switch (state) {
      case slot_state::idle:
      case slot_state::keeping_alive:
      case slot_state::inspecting: return &idle_;
      case slot_state::cached: return &cached_;
      case slot_state::leased: return &leased_;
      default: return nullptr;
    }
  }

  list<slot> idle_;
  list<slot> cached_;
  list<slot> leased_;
  std::size_t counts_[slot_state_count] = {};
  std::size_t size_ = 0;
  std::size_t peak_size_ = 0;
  std::size_t cached_in_storage_ = 0;
  /// No idle slot was proven later than this. It spares `find_proven_after` most failed searches.
  ticks newest_proof_ = long_ago;
  slot* upkeep_cursor_ = nullptr;
  slot* preferred_ = nullptr;
  slot_storage* storage_;
  std::size_t reserved_ = 0;
  /// The loans of the slots that are in no list, destroyed ones included.
  std::uint64_t unlisted_loans_ = 0;
};

}  // namespace lendpool::detail
