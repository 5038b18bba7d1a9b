// Memory for slots. It grows with use, and never moves.
#pragma once

#include <algorithm>
#include <cstddef>
#include <new>

#include "../cache/slot.hpp"

namespace lendpool::detail {

/// Where slots come from: the heap, or a memory resource whose type only the binding knows.
struct slot_memory {
  void* source = nullptr;
  /// Returns null if memory has run out.
  void* (*allocate)(void* source, std::size_t bytes, std::size_t alignment) noexcept = from_heap;
  void (*deallocate)(void* source, void* memory, std::size_t bytes,
                     std::size_t alignment) noexcept = to_heap;

  static void* from_heap(void* /*source*/, std::size_t bytes, std::size_t alignment) noexcept {
    return ::operator new (bytes, std::align_val_t{alignment}, std::nothrow);
  }
  static void to_heap(void* /*source*/, void* memory, std::size_t /*bytes*/,
                      std::size_t alignment) noexcept {
    ::operator delete (memory, std::align_val_t{alignment});
  }
};

/// How to lay out a `cell<T>` without knowing `T`.
struct cell_layout {
  std::size_t size;
  std::size_t alignment;
  slot* (*build)(void* place) noexcept;
  slot_memory memory{};

  template <class T>
  static constexpr cell_layout of(slot_memory memory = {}) noexcept {
    return {sizeof(cell<T>), alignof(cell<T>),
            [](void* place) noexcept -> slot* { return ::new (place) cell<T>; }, memory};
  }
};

class arena {
 public:
  arena(cell_layout layout, lender* owner) noexcept
      : layout_(layout), alignment_((std::max)(layout.alignment, 2 * cache_line)), owner_(owner) {}
  arena(const arena&) = delete;
  arena& operator=(const arena&) = delete;
  // Every slot is vacant by now, so none needs its destructor.
  ~arena() {
    while (newest_) free_chunk(newest_);
  }

  /// Returns a vacant slot, or null if memory has run out.
  slot* take() noexcept {
    const std::size_t most = std::max<std::size_t>(chunk_bytes / layout_.size, 1);
    if (vacant_.empty()) add((std::min)(std::max<std::size_t>(capacity_, 1), most));
    return vacant_.pop_front();
  }
  void give_back(slot& s) noexcept { vacant_.insert_before(vacant_.front(), s); }

  /// Allocates `count` more slots. Returns false if memory has run out.
  LENDPOOL_COLD bool add(std::size_t count) noexcept {
    if (count > (SIZE_MAX - sizeof(chunk)) / layout_.size) return false;
    const std::size_t bytes = count * layout_.size;
    auto* memory = static_cast<std::byte*>(
        layout_.memory.allocate(layout_.memory.source, bytes + sizeof(chunk), alignment_));
    if (!memory) return false;
    newest_ = ::new (memory + bytes) chunk{memory, bytes + sizeof(chunk), newest_};
    for (std::size_t i = 0; i < count; ++i) {
      slot* s = layout_.build(memory + i * layout_.size);
      s->owner = owner_;
      vacant_.push_back(*s);
    }
    capacity_ += count;
    return true;
  }

  /// Frees each chunk whose slots are all vacant.
  LENDPOOL_COLD void trim() noexcept {
    for (chunk** place = &newest_; chunk* c = *place;) {
      auto* const first = static_cast<std::byte*>(c->memory);
      const std::size_t count = (c->bytes - sizeof(chunk)) / layout_.size;
      const auto at = [&](std::size_t i) -> slot& {
        return *std::launder(reinterpret_cast<slot*>(first + i * layout_.size));
      };
      std::size_t vacant = 0;
      while (vacant < count && at(vacant).state == slot_state::vacant) ++vacant;
      if (vacant < count) {
        place = &c->older;
        continue;
      }
      for (std::size_t i = 0; i < count; ++i) vacant_.erase(at(i));
      capacity_ -= count;
      free_chunk(*place);
    }
  }

 private:
  struct chunk {
    void* memory;
    std::size_t bytes;
    chunk* older;
  };
  static constexpr std::size_t chunk_bytes = 16384;

  /// Takes the chunk that `place` points to out of the list, and frees it.
  void free_chunk(chunk*& place) noexcept {
    const chunk c = *place;
    place = c.older;
    layout_.memory.deallocate(layout_.memory.source, c.memory, c.bytes, alignment_);
  }

  cell_layout layout_;
  std::size_t alignment_;
  lender* owner_;
  list<slot> vacant_;
  chunk* newest_ = nullptr;
  std::size_t capacity_ = 0;
};

}  // namespace lendpool::detail
