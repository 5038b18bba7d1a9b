// A plugin whose data source is destroyed when the plugin is unloaded.
#include "data_source.hpp"

extern "C" [[gnu::visibility("default")]] int select_one(const char* address) {
  static lendpool::odbc::data_source source{address};
  return source.acquire()->query_value<int>("SELECT 1");
}
