add_library(gpusim_machine STATIC
  module.cc settings.cc
  ptx/origin.cc ptx/source.cc ptx/statement.cc ptx/tokens.cc ptx/type.cc
  decode/builder.cc decode/flow.cc decode/link.cc decode/operands.cc decode/registers.cc
  execute/block.cc execute/grid.cc execute/pace.cc execute/warp.cc
  instructions/addressing.cc instructions/atomic.cc instructions/bits.cc instructions/compare.cc
  instructions/control.cc instructions/convert.cc instructions/float.cc instructions/formats.cc instructions/half.cc
  instructions/instruction_set.cc instructions/integer.cc instructions/load_store.cc instructions/meeting.cc
  instructions/move.cc instructions/system_calls.cc
  memory/audit.cc memory/cache.cc memory/cache_ordering.cc memory/domain.cc memory/regions.cc memory/route.cc
  memory/spaces.cc)
target_include_directories(gpusim_machine PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/../..)
target_link_libraries(gpusim_machine PUBLIC Threads::Threads)
# Optimised in every build type, for every CUDA test runs on it. Registers and memory are read as several types.
target_compile_options(gpusim_machine PRIVATE -O2 -ffp-contract=off -fno-math-errno -fno-strict-aliasing)

# The simulator is never installed, so it may use the vector instructions of the machine that builds it.
include(CheckCXXSourceRuns)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND NOT CMAKE_CROSSCOMPILING)
  check_cxx_source_runs("int main() { return !__builtin_cpu_supports(\"x86-64-v3\"); }" GPUSIM_USE_AVX2)
endif()
if(GPUSIM_USE_AVX2)
  target_compile_options(gpusim_machine PRIVATE -march=x86-64-v3)
endif()

set_target_properties(gpusim_machine PROPERTIES EXCLUDE_FROM_ALL ON)
if(SENNIT_BUILD_TESTS AND NOT SENNIT_SANITIZE)
  sennit_test(gpusim_machine_test
    SOURCES tests/control_test.cc tests/faults_test.cc tests/instructions_test.cc tests/litmus_test.cc tests/rig.cc
    USES gpusim_machine)
endif()
