// A particle loop on one thread. It allocates nothing once it runs, and emits no spark while all
// are in the air.
#pragma once

#include <iostream>
#include <random>
#include <utility>
#include <vector>

#include <lendpool/object_pool.hpp>

namespace particles {

struct spark {
  float height;
  float speed;
};

inline bool run() {
  constexpr std::size_t most = 1000;
  lendpool::object_pool<spark, lendpool::single_thread_storage> pool{{.max_size = most}};
  pool.warm_up(most);
  std::vector<lendpool::lease<spark>> flying;
  flying.reserve(most);

  std::minstd_rand random{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): every run is the same
  std::uniform_real_distribution<float> launch_speed{2, 6};
  for (int frame = 0; frame < 600; ++frame) {
    for (int i = 0; i < 30; ++i) {
      auto next = pool.try_acquire();
      if (!next) break;
      **next = {.height = 0, .speed = launch_speed(random)};
      flying.push_back(*std::move(next));
    }
    for (const auto& each : flying) {
      each->height += each->speed / 60;
      each->speed -= 9.8F / 60;
    }
    std::erase_if(flying, [](const auto& each) { return each->height < 0; });
  }
  const lendpool::pool_stats counts = pool.stats();
  std::cout << counts.acquired << " sparks from " << counts.created << " objects\n";
  return counts.created == most && counts.acquired > 5 * most && counts.leased == flying.size();
}

}  // namespace particles
