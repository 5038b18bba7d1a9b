include(${PROJECT_SOURCE_DIR}/examples/asio/asio.cmake)
include(${PROJECT_SOURCE_DIR}/tests/servers/CMakeLists.txt)

# The Asio tests are built here too, so that Boost is compiled once.
lendpool_add_test(http_tests ../asio/acquire.cpp ../asio/hooks.cpp ../asio/lifecycle.cpp
  connects.cpp event_loop.cpp exchanges.cpp load.cpp replies.cpp requests.cpp)
set_target_properties(http_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(http_tests PRIVATE lendpool::asio lendpool_servers)

# GCC warns that ThreadSanitizer ignores Asio's fences. That can add reports, but hides none.
if(LENDPOOL_SANITIZE MATCHES thread)
  target_compile_options(http_tests PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
endif()
