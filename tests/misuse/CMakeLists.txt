# Each case of misuse.cpp must fail to compile, with an error that names what is wrong.
# Sanitizers add nothing to that.
if(LENDPOOL_SANITIZE)
  return()
endif()

set(compile ${LENDPOOL_COMPILE_COMMAND} -I${PROJECT_SOURCE_DIR}/include)

# The headers take most of each case's time, so they are compiled once.
set(headers ${CMAKE_CURRENT_BINARY_DIR}/headers.hpp)
file(CONFIGURE OUTPUT ${headers} CONTENT [[
#include <lendpool/keyed_pool.hpp>
#include <lendpool/policy/failover.hpp>
#include <lendpool/pool.hpp>
]])
add_test(NAME misuse_headers_compile COMMAND ${compile} -x c++-header ${headers} -o ${headers}.gch)
set_tests_properties(misuse_headers_compile PROPERTIES FIXTURES_SETUP misuse_headers)
list(APPEND compile -include ${headers} -fsyntax-only ${CMAKE_CURRENT_SOURCE_DIR}/misuse.cpp)

add_test(NAME misuse_none_compiles COMMAND ${compile})
set_tests_properties(misuse_none_compiles PROPERTIES FIXTURES_REQUIRED misuse_headers)

file(STRINGS misuse.cpp cases REGEX "defined\\([A-Z_]+\\) +// ")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS misuse.cpp)
foreach(case IN LISTS cases)
  string(REGEX MATCH "defined\\(([A-Z_]+)\\) +// (.+)" _ "${case}")
  set(expected "${CMAKE_MATCH_2}")
  string(TOLOWER misuse_${CMAKE_MATCH_1} name)
  add_test(NAME ${name} COMMAND ${compile} -D${CMAKE_MATCH_1})
  set_tests_properties(${name} PROPERTIES
    FIXTURES_REQUIRED misuse_headers PASS_REGULAR_EXPRESSION "error.*${expected}")
endforeach()
