cmake_minimum_required(VERSION 3.21)
project(lendpool VERSION 0.2.0 DESCRIPTION "A header-only C++20 object pool" LANGUAGES CXX)

find_package(Threads REQUIRED)

add_library(lendpool INTERFACE)
add_library(lendpool::lendpool ALIAS lendpool)
target_include_directories(lendpool INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(lendpool INTERFACE cxx_std_20)
target_link_libraries(lendpool INTERFACE Threads::Threads)

option(LENDPOOL_INSTALL "Make install rules" ${PROJECT_IS_TOP_LEVEL})
option(LENDPOOL_BUILD_TESTS "Build the tests" OFF)
option(LENDPOOL_BUILD_EXAMPLES "Build the examples" OFF)
option(LENDPOOL_BUILD_BENCH "Build the benchmarks" OFF)
option(LENDPOOL_WERROR "Treat warnings in our own programs as errors" OFF)
set(LENDPOOL_SANITIZE "" CACHE STRING "A value for -fsanitize= in our own programs")
set(LENDPOOL_SUITES "" CACHE STRING "The folders of tests/ to build, such as pool;threads. Empty: all")

if(LENDPOOL_INSTALL)
  include(.cmake/install.cmake)
endif()
if(PROJECT_IS_TOP_LEVEL AND LENDPOOL_INSTALL)
  set(CPACK_GENERATOR TGZ ZIP)
  set(CPACK_PACKAGE_FILE_NAME lendpool-${PROJECT_VERSION})
  set(CPACK_SOURCE_IGNORE_FILES /\\.git/ /\\.?build/)
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()

if(NOT (LENDPOOL_BUILD_TESTS OR LENDPOOL_BUILD_EXAMPLES OR LENDPOOL_BUILD_BENCH))
  return()
endif()

set(CMAKE_CXX_STANDARD 20 CACHE STRING "The standard for our own programs")
set(CMAKE_CXX_EXTENSIONS OFF)

# What our own programs link: the library, with strict warnings and the chosen sanitizers.
add_library(lendpool_strict INTERFACE)
target_link_libraries(lendpool_strict INTERFACE lendpool::lendpool)
target_compile_options(lendpool_strict INTERFACE
  -Wall -Wextra -Wpedantic -Wconversion $<$<BOOL:${LENDPOOL_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 22)
  # Catch2's macros use __COUNTER__, which -Wpedantic reports from this version on.
  target_compile_options(lendpool_strict INTERFACE -Wno-c2y-extensions)
endif()
if(LENDPOOL_SANITIZE)
  target_compile_options(lendpool_strict INTERFACE
    -fsanitize=${LENDPOOL_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_link_options(lendpool_strict INTERFACE -fsanitize=${LENDPOOL_SANITIZE})
endif()

if(LENDPOOL_BUILD_TESTS)
  # For the tests that run the compiler themselves.
  separate_arguments(flags NATIVE_COMMAND "${CMAKE_CXX_FLAGS}")
  set(LENDPOOL_COMPILE_COMMAND ${CMAKE_CXX_COMPILER} ${flags} -std=c++${CMAKE_CXX_STANDARD})
  enable_testing()
  add_subdirectory(tests)
endif()
if(LENDPOOL_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(LENDPOOL_BUILD_BENCH)
  add_subdirectory(bench)
endif()
