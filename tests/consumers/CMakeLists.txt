# Each way of getting lendpool, tried from outside the checkout. Sanitizers add nothing to that.
if(LENDPOOL_SANITIZE)
  return()
endif()

# .ci/portability gets the package managers, and names their routes: conan and vcpkg.
set(LENDPOOL_ROUTES
  copy single_header add_subdirectory fetch_content find_package pkg_config cpack odbc_example
  CACHE STRING "The routes of tests/consumers/route to try")
foreach(route IN LISTS LENDPOOL_ROUTES)
  add_test(NAME consumer_${route} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/route ${route})
  set_tests_properties(consumer_${route} PROPERTIES TIMEOUT 300
    ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR}")
endforeach()
