# Each scenario needs a process of its own, built without exceptions, RTTI or Catch2.
add_executable(process_tests scenarios.cpp)
target_link_libraries(process_tests PRIVATE lendpool_strict)
target_compile_options(process_tests PRIVATE -fno-exceptions -fno-rtti)

foreach(scenario IN ITEMS no_exceptions fork_after_work fork_with_keys_and_endpoints
                          fork_before_work assertions_abort static_destruction exit_from_a_hook)
  add_test(NAME process_${scenario} COMMAND process_tests ${scenario})
  set_tests_properties(process_${scenario} PROPERTIES
    TIMEOUT 60 PASS_REGULAR_EXPRESSION "scenario passed" FAIL_REGULAR_EXPRESSION "Sanitizer|failed: line")
endforeach()

# These replace operator new and pthread_create, forbid system calls and switch stacks, none of which
# sanitizers allow.
if(NOT LENDPOOL_SANITIZE AND CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT CMAKE_CROSSCOMPILING)
  lendpool_add_test(system_tests starved.cpp fibers.cpp host.cpp biased.cpp)
  set_target_properties(system_tests PROPERTIES UNITY_BUILD ON)
  target_link_libraries(system_tests PRIVATE ${CMAKE_DL_LIBS})
  target_compile_options(system_tests PRIVATE -O2)

  # Built as the manual says.
  add_library(process_plugin MODULE plugin.cpp)
  target_link_libraries(process_plugin PRIVATE lendpool_strict)
  target_compile_options(process_plugin PRIVATE
    -O0 -fvisibility=hidden $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
  target_compile_definitions(system_tests PRIVATE PLUGIN_PATH="$<TARGET_FILE:process_plugin>")
  add_dependencies(system_tests process_plugin)
endif()
