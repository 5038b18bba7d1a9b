# tests/settings checks the reader under the sanitizers.
if(LENDPOOL_SANITIZE)
  return()
endif()

find_package(yaml-cpp REQUIRED)

add_executable(read_yaml read_yaml.cpp)
target_link_libraries(read_yaml PRIVATE lendpool_strict ${YAML_CPP_LIBRARIES})
