# Works inside lendpool's tree, inside yours, and as a project of its own:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=<where lendpool is installed>
cmake_minimum_required(VERSION 3.21)
project(lendpool_odbc LANGUAGES CXX)

if(NOT TARGET lendpool::lendpool)
  find_package(lendpool REQUIRED)
endif()
include(${CMAKE_CURRENT_LIST_DIR}/adapter.cmake)

if(PROJECT_IS_TOP_LEVEL OR LENDPOOL_BUILD_EXAMPLES)
  foreach(example orders tenants)
    add_executable(${example} ${example}.cpp)
    target_link_libraries(${example} PRIVATE lendpool::odbc $<TARGET_NAME_IF_EXISTS:lendpool_strict>)
  endforeach()
endif()
