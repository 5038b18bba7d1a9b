// Handles from a C library: here, zstd's compression contexts.
#pragma once

#include <zstd.h>

#include <lendpool/object_pool.hpp>
#include <stdexcept>
#include <string>
#include <string_view>

inline lendpool::object_pool<ZSTD_CCtx*> compressors{
    lendpool::make_factory([] { return ZSTD_createCCtx(); })
        .with_reset([](ZSTD_CCtx* handle) {
          return ZSTD_isError(ZSTD_CCtx_reset(handle, ZSTD_reset_session_and_parameters)) == 0;
        })
        .with_destroy([](ZSTD_CCtx* handle) { ZSTD_freeCCtx(handle); })};

inline std::string compressed(std::string_view text) {
  const auto handle = compressors.acquire();
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  const auto size = ZSTD_compress2(*handle, packed.data(), packed.size(), text.data(), text.size());
  if (ZSTD_isError(size) != 0) throw std::runtime_error{ZSTD_getErrorName(size)};
  packed.resize(size);
  return packed;
}
