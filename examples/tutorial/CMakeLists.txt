# tests/manual builds these too, since it runs them.
include(${CMAKE_CURRENT_LIST_DIR}/programs.cmake)
