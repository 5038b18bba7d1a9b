lendpool_add_bench(shapes main.cpp)
