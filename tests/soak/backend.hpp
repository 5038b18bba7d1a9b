// Policies for the soak: hooks that throw and hang, and that notice a pool's mistakes.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <stdexcept>
#include <thread>

#include <lendpool/observer.hpp>

namespace soak {

inline void expect(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "soak failed: %s\n", what);
  std::abort();
}

/// A number below `bound`.
inline unsigned roll(unsigned bound) {
  static std::atomic<std::minstd_rand::result_type> seeds{1};
  thread_local std::minstd_rand random{seeds++ * 7919};
  return static_cast<unsigned>(random() % bound);
}

struct object {
  int key = 0;
  // Plain fields, so that two users at once are a data race too.
  int users = 0;
  std::uint64_t loans = 0;

  void enter() {
    expect(++users == 1, "an object has two users at once");
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  void leave() { expect(--users == 0, "an object has two users at once"); }
};

struct backend {
  /// The most objects that may exist.
  std::atomic<int> limit{0};
  std::atomic<bool> stormy{true};
  std::atomic<int> live{0};
  std::atomic<std::uint64_t> loans_of_destroyed{0};

  /// While it is stormy, one call in `rarity` fails, throws, or hangs past its deadline.
  bool behaves(unsigned rarity) const {
    if (!stormy.load(std::memory_order_relaxed) || roll(rarity) != 0) return true;
    const unsigned how = roll(4);
    if (how == 0) throw std::runtime_error("a hook's failure");
    if (how == 1) std::this_thread::sleep_for(std::chrono::milliseconds{30});
    return how == 1;
  }
  bool visit(object& o, unsigned rarity) const {
    o.enter();
    o.leave();
    return behaves(rarity);
  }

  object create(int key) {
    expect(++live <= limit, "there are more objects than max_size allows");
    try {
      if (!behaves(16)) throw std::runtime_error("refused");
    } catch (...) {
      --live;
      throw;
    }
    return {key};
  }
  void destroy(object& o) {
    loans_of_destroyed += o.loans;
    --live;
    visit(o, 16);
  }
};

struct bare_factory {
  object create() const { return at->create(0); }
  object create(int key) const { return at->create(key); }
  void destroy(object& o) const { at->destroy(o); }
  backend* at;
};

struct hooked_factory : bare_factory {
  bool activate(object& o) const { return at->visit(o, 40'000); }
  bool reset(object& o) const { return at->visit(o, 40'000); }
};

struct validator {
  bool check(object& o) const { return at->visit(o, 40'000); }
  bool probe(object& o, const lendpool::context& /*limit*/) const { return at->visit(o, 32); }
  backend* at;
};

/// Keeps the failures that are made on purpose off standard error.
struct quiet final : lendpool::observer {
  void on_event(const lendpool::event& /*e*/) override {}
  bool wants_loans() const noexcept override { return false; }
};

}  // namespace soak
