// The library's version. Every header that declares a pool includes this one.
#pragma once

/// The version as one number: major * 10000 + minor * 100 + patch. Version 0.2.0 is 200.
#define LENDPOOL_VERSION \
  (LENDPOOL_VERSION_MAJOR * 10000 + LENDPOOL_VERSION_MINOR * 100 + LENDPOOL_VERSION_PATCH)
/// The first part of the version.
#define LENDPOOL_VERSION_MAJOR 0
/// The second part of the version. Until 1.0, a new one may need changes in your code.
#define LENDPOOL_VERSION_MINOR 2
/// The third part of the version.
#define LENDPOOL_VERSION_PATCH 0
