lendpool_add_bench(compile main.cpp)
target_compile_definitions(bench_compile PRIVATE
  BENCH_COMPILER="${CMAKE_CXX_COMPILER}"
  BENCH_INCLUDE="${PROJECT_SOURCE_DIR}/include"
  BENCH_SOURCES="${CMAKE_CURRENT_SOURCE_DIR}"
  BENCH_SCRATCH="${CMAKE_CURRENT_BINARY_DIR}")
