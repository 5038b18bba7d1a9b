lendpool_add_test(threads_tests
  future_test.cpp combine_test.cpp coroutine_test.cpp
  task_test.cpp waiting_test.cpp growth_test.cpp shutdown_test.cpp race_test.cpp)
set_target_properties(threads_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# Catch2 needs exceptions, so this is a plain program.
add_executable(threads_without_exceptions without_exceptions.cpp)
target_link_libraries(threads_without_exceptions PRIVATE lendpool_strict)
target_compile_options(threads_without_exceptions PRIVATE -fno-exceptions -fno-rtti)
add_test(NAME threads_without_exceptions COMMAND threads_without_exceptions)
set_tests_properties(threads_without_exceptions PROPERTIES TIMEOUT 60)

# A program that only exports or prints metrics compiles neither the thread pool nor the futures.
set(headers ${PROJECT_SOURCE_DIR}/include/lendpool)
add_test(NAME threads_stay_out_of_metrics COMMAND ${LENDPOOL_COMPILE_COMMAND}
  -MM -x c++-header ${headers}/prometheus.hpp ${headers}/print.hpp)
set_tests_properties(threads_stay_out_of_metrics PROPERTIES
  PASS_REGULAR_EXPRESSION "thread_pool_stats\\.hpp"
  FAIL_REGULAR_EXPRESSION "/thread_pool\\.hpp;/future[./];/pool_parts\\.hpp;error:")
