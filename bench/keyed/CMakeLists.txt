# Only ours.cpp includes lendpool, so a change to the library recompiles nothing else.
lendpool_add_bench(keyed main.cpp ours.cpp)
lendpool_add_java_peers(keyed SOURCES KeyedPeer.java KeyedChurnPeer.java JARS commons-pool2)
