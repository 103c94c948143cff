find_package(benchmark REQUIRED)

add_executable(arithmetic_benchmark arithmetic_benchmark.cc)
target_link_libraries(arithmetic_benchmark PRIVATE sennit_arithmetic benchmark::benchmark)

add_executable(call_benchmark call_benchmark.cc)
target_link_libraries(call_benchmark PRIVATE sennit benchmark::benchmark)
