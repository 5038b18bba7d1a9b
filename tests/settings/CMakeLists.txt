lendpool_add_test(settings_tests
  syntax_test.cpp values_test.cpp dialects_test.cpp sources_test.cpp placeholders_test.cpp
  pairs_test.cpp docs_test.cpp)
target_compile_definitions(settings_tests PRIVATE LENDPOOL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
set_target_properties(settings_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# Compiled so that it stays in step with the reader. The `fuzz` script links and runs it.
add_library(settings_fuzz_target OBJECT fuzz.cpp)
target_link_libraries(settings_fuzz_target PRIVATE lendpool_strict)
