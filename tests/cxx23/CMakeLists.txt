# These need a standard library with <format> and <expected>, which GCC 12's is not. So they are
# built only when named in LENDPOOL_SUITES, as .ci/portability does. Otherwise CTest lists them as
# not run.
if(NOT LENDPOOL_SUITES)
  add_test(NAME cxx23_tests COMMAND cxx23_tests)
  set_tests_properties(cxx23_tests PROPERTIES DISABLED ON)
  return()
endif()

lendpool_add_test(cxx23_tests expected.cpp format.cpp)
set_target_properties(cxx23_tests PROPERTIES CXX_STANDARD 23 UNITY_BUILD ON)
