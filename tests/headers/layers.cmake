# Usage: cmake -D ROOT=include/lendpool -P layers.cmake
# Fails if a header includes one of a higher layer, or if includes form a cycle.
cmake_minimum_required(VERSION 3.21)

# The lowest layer comes first. A header belongs to the first pattern that matches it.
set(layers
  "detail/platform/|duration|source_location|version"
  "detail/support/"
  "(acquire_terms|clock|context|endpoint_status|error|histogram|observer|options|result|stats|time_limit)\\.hpp|\
(fault|object_pool_options|outcome|snapshot|task|task_error|thread_pool_options|thread_pool_stats)\\.hpp"
  "detail/threads/|detail/metrics/metrics_source"
  "detail/future/|future/|executor|future"
  "detail/tasks/"
  "detail/metrics/"
  "detail/cache/"
  "detail/policy/|lease|policy/(eviction|factory|failover_options|idle_object|storage|validator)"
  "settings_types|detail/settings/"
  "detail/core/"
  "detail/failover/|detail/keyed/"
  "detail/runtime/"
  "detail/binding/"
  "[a-z_]+\\.hpp|policy/"
  "testing/|detail/testing/")

function(find_layer header result)
  set(number 0)
  foreach(pattern IN LISTS layers)
    if(header MATCHES "^(${pattern})")
      set(${result} ${number} PARENT_SCOPE)
      return()
    endif()
    math(EXPR number "${number} + 1")
  endforeach()
  message(FATAL_ERROR "${header} is in no layer")
endfunction()

file(GLOB_RECURSE headers RELATIVE ${ROOT} ${ROOT}/*.hpp)
if(NOT headers)
  message(FATAL_ERROR "there is no header under ${ROOT}")
endif()

foreach(header IN LISTS headers)
  find_layer(${header} own)
  cmake_path(GET header PARENT_PATH folder)
  file(STRINGS ${ROOT}/${header} lines REGEX "^#include \"")
  set(includes_${header})
  foreach(line IN LISTS lines)
    string(REGEX REPLACE ".*\"(.+)\".*" "\\1" name "${line}")
    cmake_path(APPEND folder ${name} OUTPUT_VARIABLE included)
    cmake_path(NORMAL_PATH included)
    list(APPEND includes_${header} ${included})
    find_layer(${included} other)
    if(other GREATER own)
      message(SEND_ERROR "${header} includes ${included}, which is in a higher layer")
    endif()
  endforeach()
endforeach()

# Removes the headers that include none of those that are left. Only a cycle stops that.
set(left ${headers})
while(left)
  set(before "${left}")
  foreach(header IN LISTS before)
    set(waits FALSE)
    foreach(included IN LISTS includes_${header})
      if(included IN_LIST left)
        set(waits TRUE)
      endif()
    endforeach()
    if(NOT waits)
      list(REMOVE_ITEM left ${header})
    endif()
  endforeach()
  if(left STREQUAL before)
    message(FATAL_ERROR "these headers are in a cycle, or include one that is: ${left}")
  endif()
endwhile()

# Programs that only export metrics compile no pool.
set(reached prometheus.hpp)
set(next ${reached})
while(next)
  list(POP_FRONT next header)
  foreach(included IN LISTS includes_${header})
    if(NOT included IN_LIST reached)
      list(APPEND reached ${included})
      list(APPEND next ${included})
    endif()
  endforeach()
endwhile()
list(FILTER reached INCLUDE REGEX "^detail/(binding|cache|core|runtime)/|pool\\.hpp$")
if(reached)
  message(SEND_ERROR "prometheus.hpp includes ${reached}")
endif()
