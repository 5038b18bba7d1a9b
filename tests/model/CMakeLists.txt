# The checker stands in for the sanitizers' library and for parts of Linux.
if(LENDPOOL_SANITIZE OR NOT CMAKE_SYSTEM_NAME STREQUAL Linux OR CMAKE_CXX_FLAGS MATCHES STANDARD_ONLY)
  message(STATUS "The model checks are left out: they need Linux's shortcuts and no sanitizer")
  return()
endif()
find_path(RELACY_INCLUDE_DIR relacy/context.hpp REQUIRED)

file(GLOB scenarios CONFIGURE_DEPENDS scenarios/*.cpp)
add_library(model_scenarios OBJECT ${scenarios})
target_link_libraries(model_scenarios PRIVATE lendpool_strict)
# The state of exceptions is in the runtime, where fibers would share it and its counts go unseen.
target_compile_options(model_scenarios PRIVATE -O1 -g1 -fsanitize=thread -fno-exceptions)
# They attach a meter.
target_compile_options(model_scenarios PRIVATE -fno-access-control)

file(GLOB checker CONFIGURE_DEPENDS checker/*.cpp)
add_executable(model ${checker})
target_link_libraries(model PRIVATE lendpool_strict model_scenarios)
target_include_directories(model SYSTEM PRIVATE ${RELACY_INCLUDE_DIR})
target_compile_definitions(model PRIVATE LENDPOOL_INCLUDE_DIR="${PROJECT_SOURCE_DIR}/include")
# It corrects one private field of Relacy's atomics. Fortified longjmp refuses to switch fibers.
target_compile_options(model PRIVATE -O2 -fno-access-control -U_FORTIFY_SOURCE)

set_target_properties(model model_scenarios PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

add_test(NAME model COMMAND model --weaken)
set_tests_properties(model PROPERTIES TIMEOUT 300)
