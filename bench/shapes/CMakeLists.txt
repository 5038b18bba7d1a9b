lendpool_add_bench(shapes main.cpp)

# It hides its symbols, or it would run the program's copy of lendpool. It takes the measuring
# functions from the program.
add_library(bench_shapes_library SHARED library.cpp)
target_include_directories(bench_shapes_library PRIVATE ..)
target_link_libraries(bench_shapes_library PRIVATE lendpool_strict)
set_target_properties(bench_shapes_library PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_link_libraries(bench_shapes PRIVATE bench_shapes_library)

# LENDPOOL_STANDARD_ONLY holds for a whole program.
lendpool_add_bench(shapes_standard standard_only.cpp)
target_compile_definitions(bench_shapes_standard PRIVATE LENDPOOL_STANDARD_ONLY)
target_compile_definitions(bench_shapes PRIVATE
  BENCH_STANDARD_ONLY="$<TARGET_FILE:bench_shapes_standard>")
add_dependencies(bench_shapes bench_shapes_standard)
