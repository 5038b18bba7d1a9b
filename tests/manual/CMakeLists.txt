# Runs the tutorial's programs and the cookbook's recipes against real servers. The library's own
# suites run under the sanitizers, and this one would add only time.
if(LENDPOOL_SANITIZE)
  return()
endif()

include(${PROJECT_SOURCE_DIR}/tests/servers/CMakeLists.txt)
include(${PROJECT_SOURCE_DIR}/examples/tutorial/programs.cmake)
pkg_check_modules(recipes REQUIRED IMPORTED_TARGET hiredis libcurl libzstd cpp-httplib)

lendpool_add_test(manual_test
  cookbook.cpp tutorial.cpp ${PROJECT_SOURCE_DIR}/examples/cookbook/testing.cpp)
set_target_properties(manual_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(manual_test PRIVATE ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(manual_test PRIVATE lendpool_servers PkgConfig::recipes)
target_compile_options(manual_test PRIVATE -O0)
target_compile_definitions(manual_test PRIVATE
  TUTORIAL_FIRST="$<TARGET_FILE:tutorial_first>"
  TUTORIAL_ORDERS="$<TARGET_FILE:tutorial_orders>"
  TUTORIAL_SETTINGS="${PROJECT_SOURCE_DIR}/examples/tutorial/orders.properties")
add_dependencies(manual_test tutorial_first tutorial_orders)
