// zstd contexts in a pipeline. A context takes long to set up, so jobs borrow one.
#pragma once

#include <zstd.h>

#include <future>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include <lendpool/object_pool.hpp>

namespace pipeline {

using compressor = std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)>;
using decompressor = std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)>;

inline std::size_t checked(std::size_t size) {
  if (ZSTD_isError(size)) throw std::runtime_error{ZSTD_getErrorName(size)};
  return size;
}

/// Any number of threads may share one.
class codec {
 public:
  std::string pack(const std::string& text) {
    const auto context = compressors_.acquire();
    std::string packed(ZSTD_compressBound(text.size()), '\0');
    packed.resize(checked(ZSTD_compressCCtx(context->get(), packed.data(), packed.size(),
                                            text.data(), text.size(), 3)));
    return packed;
  }

  std::string unpack(const std::string& packed, std::size_t size) {
    const auto context = decompressors_.acquire();
    std::string text(size, '\0');
    text.resize(checked(
        ZSTD_decompressDCtx(context->get(), text.data(), size, packed.data(), packed.size())));
    return text;
  }

  std::size_t contexts() const { return compressors_.stats().size + decompressors_.stats().size; }

 private:
  // If zstd returns a null context, the acquire throws.
  lendpool::object_pool<compressor> compressors_{
      [] {
        return compressor{ZSTD_createCCtx(), ZSTD_freeCCtx};
      },
      {.max_idle = 8}};
  lendpool::object_pool<decompressor> decompressors_{
      [] {
        return decompressor{ZSTD_createDCtx(), ZSTD_freeDCtx};
      },
      {.max_idle = 8}};
};

inline bool run() {
  codec zstd;
  const auto stream = [&](char letter) {
    int intact = 0;
    for (std::size_t size = 100; size <= 10'000; size += 100) {
      const std::string message(size, letter);
      intact += zstd.unpack(zstd.pack(message), size) == message ? 1 : 0;
    }
    return intact;
  };
  std::vector<std::future<int>> streams;
  for (const char letter : {'a', 'b', 'c', 'd'})
    streams.push_back(std::async(std::launch::async, stream, letter));

  int intact = 0;
  for (auto& each : streams) intact += each.get();
  std::cout << intact << " messages came through " << zstd.contexts() << " contexts\n";
  return intact == 400 && zstd.contexts() <= 8;
}

}  // namespace pipeline
