find_package(Catch2 REQUIRED)

# Every test runs with the library's assertions on.
add_compile_definitions(LENDPOOL_ASSERTIONS)

# Catch2 3 always comes compiled. Debian's Catch2 2 comes with main() compiled, for its own system
# and standard library.
if(Catch2_VERSION VERSION_GREATER_EQUAL 3 OR (TARGET Catch2::Catch2WithMain
    AND NOT CMAKE_CROSSCOMPILING AND NOT CMAKE_CXX_FLAGS MATCHES -stdlib=))
  add_library(lendpool_catch INTERFACE)
  target_link_libraries(lendpool_catch INTERFACE Catch2::Catch2WithMain)
else()
  add_library(lendpool_catch STATIC support/catch2_main.cpp)
  target_link_libraries(lendpool_catch PUBLIC Catch2::Catch2)
  target_compile_options(lendpool_catch PRIVATE -O0)
endif()

# lendpool_add_test(NAME SOURCE...): one Catch2 program, run by CTest as one test.
function(lendpool_add_test name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE lendpool_strict lendpool_catch)
  add_test(NAME ${name} COMMAND ${name} --warn NoAssertions)
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
  if(CMAKE_CROSSCOMPILING)
    # Emulators are slow, and under Wine each wake-up of a thread passes through a server process.
    set_tests_properties(${name} PROPERTIES TIMEOUT 1200)
  endif()
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
if(LENDPOOL_SUITES)
  list(TRANSFORM LENDPOOL_SUITES APPEND /CMakeLists.txt OUTPUT_VARIABLE suites)
endif()
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
