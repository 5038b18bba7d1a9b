include(${PROJECT_SOURCE_DIR}/examples/odbc/adapter.cmake)
include(${PROJECT_SOURCE_DIR}/tests/servers/CMakeLists.txt)

if(NOT LENDPOOL_BUILD_EXAMPLES)
  foreach(example orders tenants)
    add_executable(${example} ${PROJECT_SOURCE_DIR}/examples/odbc/${example}.cpp)
    target_link_libraries(${example} PRIVATE lendpool::odbc lendpool_strict)
  endforeach()
endif()

add_library(fake_odbc_driver MODULE fake_driver.cpp)
target_include_directories(fake_odbc_driver SYSTEM PRIVATE ${ODBC_INCLUDE_DIRS})
target_link_libraries(fake_odbc_driver PRIVATE lendpool_strict)

add_library(odbc_plugin MODULE plugin.cpp)
target_link_libraries(odbc_plugin PRIVATE lendpool::odbc lendpool_strict)
target_compile_options(odbc_plugin PRIVATE
  -O0 -fvisibility=hidden $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)

lendpool_add_test(odbc_tests
  cleaning.cpp
  configuring.cpp
  connecting.cpp
  failures.cpp
  other_drivers.cpp
  pgbouncer.cpp
  returning.cpp
  statements.cpp
  transactions.cpp
  values.cpp
)
set_target_properties(odbc_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(odbc_tests PRIVATE lendpool::odbc lendpool_servers)
target_compile_definitions(odbc_tests PRIVATE
  FAKE_DRIVER="$<TARGET_FILE:fake_odbc_driver>" ORDERS_PROGRAM="$<TARGET_FILE:orders>"
  ODBC_PLUGIN="$<TARGET_FILE:odbc_plugin>")
add_dependencies(odbc_tests fake_odbc_driver odbc_plugin orders)
# Drivers take their encoding from the locale, and a service often has none.
set(suppressions
  "TSAN_OPTIONS=string_append::suppressions=${CMAKE_CURRENT_SOURCE_DIR}/drivers.tsan"
  "LSAN_OPTIONS=string_append::suppressions=${CMAKE_CURRENT_SOURCE_DIR}/drivers.lsan")
set_tests_properties(odbc_tests PROPERTIES
  ENVIRONMENT LC_ALL=C ENVIRONMENT_MODIFICATION "${suppressions}")

# With -DLENDPOOL_MYSQLD=PROGRAM, the suite also runs with that MySQL server in MariaDB's place.
# The test that is left out starts a mariadbd of its own, and runs in odbc_tests.
if(LENDPOOL_MYSQLD)
  add_test(NAME odbc_mysql
    COMMAND odbc_tests "~[.]~a MySQL URL gets TLS wherever its Java driver would use it")
  set_tests_properties(odbc_mysql PROPERTIES
    TIMEOUT 600 ENVIRONMENT "LC_ALL=C;LENDPOOL_MYSQLD=${LENDPOOL_MYSQLD}")
endif()

# Each of these needs unixODBC to read the settings in the folder of its name.
foreach(case dsn pooling)
  add_test(NAME odbc_${case} COMMAND odbc_tests --warn NoAssertions "[${case}]")
  set_tests_properties(odbc_${case} PROPERTIES
    TIMEOUT 60 ENVIRONMENT ODBCSYSINI=${CMAKE_CURRENT_SOURCE_DIR}/${case})
endforeach()

# Each tenant must see its own rows and no others, and nothing may follow the last line.
add_test(NAME odbc_tenants COMMAND tenants ${CMAKE_CURRENT_BINARY_DIR}/tenant_databases)
set_tests_properties(odbc_tenants PROPERTIES TIMEOUT 60 ENVIRONMENT_MODIFICATION "${suppressions}"
  PASS_REGULAR_EXPRESSION
  "^acme: 25 visits\nbirch: 25 visits\ncobalt: 25 visits\ndelta: 25 visits\n[a-z ]+: [12]\n$")
