# tutorial_first and tutorial_orders: the programs of docs/tutorial.md.
include_guard(GLOBAL)
# The library's own suites run under the sanitizers, and these programs would add only time.
if(LENDPOOL_SANITIZE)
  return()
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(tutorial REQUIRED IMPORTED_TARGET libpqxx cpp-httplib)

foreach(name first orders)
  add_executable(tutorial_${name} ${CMAKE_CURRENT_LIST_DIR}/${name}.cpp)
  target_link_libraries(tutorial_${name} PRIVATE lendpool_strict PkgConfig::tutorial)
  # libpqxx 7.10 deprecates exec_params, and older versions lack what replaces it.
  target_compile_options(tutorial_${name} PRIVATE -O0 -Wno-deprecated-declarations)
endforeach()
