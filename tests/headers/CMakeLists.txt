# What the headers promise to any program that includes them. Sanitizers add nothing to that.
if(LENDPOOL_SANITIZE)
  return()
endif()
option(LENDPOOL_CHECK_INNER_HEADERS "Also compile each header of detail/ alone" OFF)
# Some warnings come only from the optimiser.
add_compile_options(-O2)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

add_library(stricter INTERFACE)
target_link_libraries(stricter INTERFACE lendpool_strict)
target_compile_options(stricter INTERFACE
  -Wcast-qual -Wdouble-promotion -Wextra-semi -Wformat=2 -Wimplicit-fallthrough -Wnon-virtual-dtor
  -Wold-style-cast -Woverloaded-virtual -Wshadow -Wsign-conversion -Wundef
  -Wzero-as-null-pointer-constant)

set(include ${PROJECT_SOURCE_DIR}/include)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${include} ${include}/*.hpp)
set(public_headers ${headers})
list(FILTER public_headers EXCLUDE REGEX /detail/)

# write_includes(FILE HEADER...)
function(write_includes file)
  list(TRANSFORM ARGN REPLACE ".+" "#include <\\0>\n")
  # The library uses these only where they exist.
  list(TRANSFORM ARGN REPLACE "#include (<(expected|format)>)\n" "#if __has_include(\\1)\n\\0#endif\n")
  string(JOIN "" text ${ARGN})
  file(CONFIGURE OUTPUT ${file} CONTENT "${text}")
endfunction()

# Each header compiles alone.
set(checked_alone ${public_headers})
if(LENDPOOL_CHECK_INNER_HEADERS)
  set(checked_alone ${headers})
endif()
add_library(headers_alone OBJECT)
foreach(header IN LISTS checked_alone)
  write_includes(alone/${header}.cpp ${header})
  target_sources(headers_alone PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/alone/${header}.cpp)
endforeach()
target_link_libraries(headers_alone PRIVATE stricter)
set_target_properties(headers_alone PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

# All of them link in two units, after the macros of <windows.h>, with no exceptions or RTTI.
set(standard_headers)
foreach(header IN LISTS headers)
  file(STRINGS ${include}/${header} lines REGEX "^#include <[a-z_]+>")
  list(TRANSFORM lines REPLACE ".*<(.+)>.*" "\\1")
  list(APPEND standard_headers ${lines})
endforeach()
list(REMOVE_DUPLICATES standard_headers)
write_includes(standard_headers.hpp ${standard_headers})
write_includes(public_headers.hpp ${public_headers})
write_includes(second_unit.cpp public_headers.hpp)

add_library(headers_second_unit OBJECT ${CMAKE_CURRENT_BINARY_DIR}/second_unit.cpp)
set_target_properties(headers_second_unit PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(headers_second_unit PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(headers_second_unit PUBLIC -fno-exceptions -fno-rtti)
target_link_libraries(headers_second_unit PUBLIC stricter)
add_executable(headers_together together.cpp)
target_link_libraries(headers_together PRIVATE headers_second_unit)
add_test(NAME headers_together COMMAND headers_together)

# Pools, leases, futures and errors cross between shared libraries that hide their symbols.
add_library(headers_library SHARED library.cpp)
target_link_libraries(headers_library PUBLIC stricter)
add_executable(headers_across_libraries across_libraries.cpp)
target_link_libraries(headers_across_libraries PRIVATE headers_library)
if(NOT WIN32)
  add_library(headers_library_without_exceptions SHARED library_without_exceptions.cpp)
  target_compile_options(headers_library_without_exceptions PRIVATE -fno-exceptions -fno-rtti)
  target_link_libraries(headers_library_without_exceptions PRIVATE stricter)
  target_link_libraries(headers_together PRIVATE headers_library_without_exceptions)
endif()
add_test(NAME headers_across_libraries COMMAND headers_across_libraries)
set_tests_properties(headers_together headers_across_libraries PROPERTIES TIMEOUT 60)

# Only a file that builds a pool compiles the core.
add_library(headers_only_borrows OBJECT only_borrows.cpp)
target_link_libraries(headers_only_borrows PRIVATE stricter)
add_test(NAME headers_leave_out_the_core
  COMMAND ${CMAKE_NM} --demangle $<TARGET_OBJECTS:headers_only_borrows>)
set_tests_properties(headers_leave_out_the_core PROPERTIES
  PASS_REGULAR_EXPRESSION only_borrows FAIL_REGULAR_EXPRESSION "detail::(state_machine|dispatcher|lending|inventory)::")

add_library(headers_only_objects OBJECT only_objects.cpp)
target_link_libraries(headers_only_objects PRIVATE stricter)
target_compile_options(headers_only_objects PRIVATE -O0 -fno-exceptions -fno-rtti)
add_test(NAME headers_leave_out_the_workers
  COMMAND ${CMAKE_NM} --demangle $<TARGET_OBJECTS:headers_only_objects>)
set_tests_properties(headers_leave_out_the_workers PROPERTIES
  PASS_REGULAR_EXPRESSION object_executor FAIL_REGULAR_EXPRESSION
  "worker_executor|std::thread::_State|pthread_create|detail::(permanent_)?backoff|supplier::supply|attempt_planner::|endpoint_router|advance_create")

add_library(headers_user_names OBJECT user_names.cpp)
target_link_libraries(headers_user_names PRIVATE lendpool_strict)
target_compile_options(headers_user_names PRIVATE -O0)

# Includes point one way.
add_test(NAME headers_keep_their_layers COMMAND ${CMAKE_COMMAND}
  -D ROOT=${include}/lendpool -P ${CMAKE_CURRENT_SOURCE_DIR}/layers.cmake)

# A build that cannot work is told why in its first error.
add_test(NAME headers_name_the_standard COMMAND ${LENDPOOL_COMPILE_COMMAND} -std=c++17
  -fsyntax-only -Wfatal-errors -I${include} ${CMAKE_CURRENT_BINARY_DIR}/alone/lendpool/pool.hpp.cpp)
set_tests_properties(headers_name_the_standard PROPERTIES
  PASS_REGULAR_EXPRESSION "lendpool needs C\\+\\+20")
