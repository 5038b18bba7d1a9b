include(${PROJECT_SOURCE_DIR}/examples/failover/policies.cmake)

lendpool_add_test(postgres_test one_server_test.cpp failover_test.cpp dropped_packets_test.cpp)
target_link_libraries(postgres_test PRIVATE lendpool_postgres)
set_target_properties(postgres_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
