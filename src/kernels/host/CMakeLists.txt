add_subdirectory(simd)
sennit_part(executor SOURCES executor.cc express.cc partial_sums.cc USES sennit_arithmetic sennit_base)
