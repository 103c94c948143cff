# These tests have one thread, so ThreadSanitizer would spend a minute on them and could find nothing.
if(SENNIT_SANITIZE STREQUAL "thread")
  return()
endif()

find_package(rapidcheck REQUIRED)
include(sources.cmake)

sennit_test(arithmetic_test SOURCES ${portable_sources} property_test.cc
            USES sennit_arithmetic sennit_reference rapidcheck)
if(NOT SENNIT_SANITIZE)
  target_compile_options(arithmetic_test PRIVATE -O1) # for the emulator's sake
endif()

# Other CPUs, under QEMU. The sanitizers do not run there.
if(CMAKE_BUILD_TYPE STREQUAL "Release" AND NOT SENNIT_SANITIZE AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set(emulate ${CMAKE_CURRENT_SOURCE_DIR}/emulate.sh)
  add_test(NAME SlowEmulated.NeonPassesTheSameTests
           COMMAND ${emulate} neon ${CMAKE_CURRENT_BINARY_DIR}/neon -DSENNIT_WERROR=${SENNIT_WERROR}
                   "-DCMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}")
  add_test(NAME SlowEmulated.BaselineRunsOnACpuWithOnlySse2 COMMAND ${emulate} sse2 $<TARGET_FILE:arithmetic_test>)
  set_tests_properties(SlowEmulated.NeonPassesTheSameTests SlowEmulated.BaselineRunsOnACpuWithOnlySse2
                       PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
endif()
