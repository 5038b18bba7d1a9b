// Frames shared by several consumers. A frame goes back when the last of them is done with it, and
// the camera waits while all three frames are in use.
#pragma once

#include <png.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <iostream>
#include <memory>
#include <vector>

#include <lendpool/object_pool.hpp>
#include <lendpool/thread_pool.hpp>

namespace frames {

struct frame {
  static constexpr unsigned width = 160, height = 120;
  unsigned char number;
  std::array<unsigned char, std::size_t{width} * height> grey;
};

inline void capture(frame& f, unsigned char number) {
  f.number = number;
  f.grey.fill(number);
}

inline bool encode(const frame& f) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = frame::width;
  image.height = frame::height;
  image.format = PNG_FORMAT_GRAY;
  std::vector<unsigned char> file(2 * f.grey.size());
  png_alloc_size_t size = file.size();
  return png_image_write_to_memory(&image, file.data(), &size, 0, f.grey.data(), 0, nullptr) != 0;
}

inline bool is_whole(const frame& f) {
  return std::ranges::all_of(f.grey, [&](unsigned char pixel) { return pixel == f.number; });
}

inline bool run() {
  lendpool::object_pool<frame> pool{{.max_size = 3}};
  std::atomic<int> encoded = 0;
  std::atomic<int> whole = 0;
  {
    lendpool::thread_pool consumers;
    for (unsigned char number = 0; number < 60; ++number) {
      const std::shared_ptr<frame> next = pool.acquire().share();
      capture(*next, number);
      consumers.post([&, next] { encoded += encode(*next) ? 1 : 0; });
      consumers.post([&, next] { whole += is_whole(*next) ? 1 : 0; });
    }
  }
  std::cout << encoded << " images from " << pool.stats().created << " frames\n";
  return encoded == 60 && whole == 60 && pool.stats().created <= 3 && pool.stats().leased == 0;
}

}  // namespace frames
