# One test for each page of the manual that has C++ in it. Sanitizers add nothing to a syntax check.
if(LENDPOOL_SANITIZE)
  return()
endif()

function(add_page name page)
  add_test(NAME docs_${name}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/compile ${page} ${LENDPOOL_COMPILE_COMMAND})
endfunction()

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/*.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
foreach(page IN LISTS pages)
  file(STRINGS ${page} fences REGEX "^ *``` *(cpp|c\\+\\+|cxx|C\\+\\+)")
  if(fences)
    cmake_path(GET page STEM name)
    add_page(${name} ${page})
  endif()
endforeach()

add_page(finds_a_wrong_snippet ${CMAKE_CURRENT_SOURCE_DIR}/wrong.md)
set_tests_properties(docs_finds_a_wrong_snippet PROPERTIES
  PASS_REGULAR_EXPRESSION "wrong.md:5:[0-9]+: error: [^\n]*maximum")

# A reader who copies these pages' blocks must get whole programs.
add_test(NAME docs_quote_whole_examples
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/quotes_all WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
