option(BELLOWS_PERF_PEERS "Also measure oneTBB, Taskflow, folly and the JDK" OFF)

find_package(benchmark REQUIRED)

add_library(bench_measure OBJECT harness/measure.cpp)
target_include_directories(bench_measure PUBLIC .)
target_link_libraries(bench_measure PUBLIC bellows::bellows benchmark::benchmark)

add_executable(bench_memory memory_main.cpp harness/heap_meter.cpp)
target_link_libraries(bench_memory PRIVATE bench_measure)

add_executable(bench
    main.cpp asio_rows.cpp post_rows.cpp task_rows.cpp burst.cpp
    harness/charts.cpp harness/jdk_peer.cpp harness/machine.cpp harness/row.cpp harness/table.cpp)
target_link_libraries(bench PRIVATE bench_measure)
target_compile_definitions(bench PRIVATE
    BELLOWS_PERF_PEERS=$<BOOL:${BELLOWS_PERF_PEERS}>
    BELLOWS_PERF_JDK_PEER="${CMAKE_CURRENT_SOURCE_DIR}/JdkPeer.java")

if(BELLOWS_PERF_PEERS)
    find_package(Taskflow REQUIRED)
    find_package(TBB REQUIRED)
    # folly's CMake package asks for libraries that its executors do not use. It needs jemalloc, which then
    # serves every pool in the process.
    target_link_libraries(bench PRIVATE folly fmt glog jemalloc Taskflow::Taskflow TBB::tbb)
    target_compile_definitions(bench PRIVATE GLOG_USE_GLOG_EXPORT)
    target_sources(bench PRIVATE harness/jemalloc_aligned_alloc.cpp)
endif()
