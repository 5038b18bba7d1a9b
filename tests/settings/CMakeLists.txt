lendpool_add_test(settings_tests
  syntax_test.cpp values_test.cpp dialects_test.cpp sources_test.cpp placeholders_test.cpp
  pairs_test.cpp docs_test.cpp)
target_compile_definitions(settings_tests PRIVATE LENDPOOL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
set_target_properties(settings_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# Compiled so that it stays in step with the reader. The `fuzz` script links and runs it.
add_library(settings_fuzz_target OBJECT fuzz.cpp)
target_link_libraries(settings_fuzz_target PRIVATE lendpool_strict)

if(LENDPOOL_BUILD_EXAMPLES AND NOT LENDPOOL_SANITIZE)
  find_package(yaml-cpp REQUIRED)
  target_sources(settings_tests PRIVATE yaml_test.cpp)
  target_include_directories(settings_tests PRIVATE ${PROJECT_SOURCE_DIR}/examples)
  target_link_libraries(settings_tests PRIVATE ${YAML_CPP_LIBRARIES})
  add_test(NAME settings_yaml_example
    COMMAND read_yaml ${PROJECT_SOURCE_DIR}/examples/yaml/application.yml live)
  set_tests_properties(settings_yaml_example PROPERTIES
    ENVIRONMENT "ORDERS_PASSWORD=secret;ORDERS_POOL_SIZE=12"
    PASS_REGULAR_EXPRESSION "\"orders-pool\" holds up to 12 .*Line 20, spring.datasource.password")
endif()
