# Real servers on loopback, for tests, examples and benchmarks (Linux only). To use them:
#   include(${PROJECT_SOURCE_DIR}/tests/servers/CMakeLists.txt)
#   target_link_libraries(program PRIVATE lendpool_servers)     # #include "servers/postgres.hpp"
include_guard(GLOBAL)

set(servers
  child_process.cpp
  loopback.cpp
  mariadb.cpp
  nginx.cpp
  pgbouncer.cpp
  packet_filter.cpp
  postgres.cpp
  tcp_proxy.cpp
  temp_folder.cpp
)
list(TRANSFORM servers PREPEND ${CMAKE_CURRENT_LIST_DIR}/)

add_library(lendpool_servers STATIC ${servers})
target_include_directories(lendpool_servers PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(lendpool_servers PRIVATE lendpool_strict)
set_target_properties(lendpool_servers PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
