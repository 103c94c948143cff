# Only Highway's headers are used, so libsennit.so does not depend on libhwy.
find_path(SENNIT_HIGHWAY_INCLUDE_DIR hwy/highway.h DOC "The folder that holds hwy/ (Debian: libhwy-dev)" REQUIRED)

# Each instruction set's file selects its own target, and is empty on other architectures.
sennit_part(arithmetic SOURCES baseline.cc dispatch.cc neon.cc)
set_target_properties(sennit_arithmetic PROPERTIES UNITY_BUILD OFF)
# All sets come from the same templates, and each is slow to compile, so the sanitizers check one.
if(SENNIT_SANITIZE)
  target_compile_definitions(sennit_arithmetic PUBLIC SENNIT_ONE_INSTRUCTION_SET)
else()
  target_sources(sennit_arithmetic PRIVATE avx2.cc avx512.cc)
endif()
target_include_directories(sennit_arithmetic SYSTEM PRIVATE ${SENNIT_HIGHWAY_INCLUDE_DIR})
# The loops are unrolled in the source; -O3 would only multiply their code.
target_compile_options(sennit_arithmetic PRIVATE -ffp-contract=off $<$<CONFIG:Release>:-O2>)
if(SENNIT_SANITIZE)
  # These checks keep every vector temporary in memory and triple the compile time. Accesses to arrays stay checked.
  target_compile_options(sennit_arithmetic PRIVATE -O1 -fno-sanitize-address-use-after-scope
                                                   -fno-sanitize=alignment,null,object-size,pointer-overflow,vptr)
endif()
