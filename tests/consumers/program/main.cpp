// The program that every route builds.
#if defined(SINGLE_HEADER)
#include "lendpool.hpp"
#else
#include <lendpool/pool.hpp>
#endif

#include <cstdio>
#include <string>

int main() {
  lendpool::pool greetings{[] { return std::string{"hello"}; }};
  greetings.acquire()->append(" again");
  std::printf("%s from %d\n", greetings.acquire()->c_str(), LENDPOOL_VERSION);
}
