# Flags and helpers shared by every target.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# A parent project that names no build type would get a library that is many times slower.
if(NOT PROJECT_IS_TOP_LEVEL)
  add_compile_options("$<$<CONFIG:>:-O3;-DNDEBUG>")
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# A target's sources are compiled as one file, in less than half the time, so their private names must differ.
# src/CMakeLists.txt exempts the libraries that people run.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow;$<$<BOOL:${SENNIT_WERROR}>:-Werror>>"
                    "$<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${SENNIT_WERROR}>>:--Werror=all-warnings>")
if(SENNIT_SANITIZE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:C,CXX>:-fsanitize=${SENNIT_SANITIZE};-fno-sanitize-recover=all;-fno-omit-frame-pointer>")
  add_link_options(-fsanitize=${SENNIT_SANITIZE})
endif()

# Leaves out what is slowest to compile: UBSan's checks on every use of a pointer, and ASan's on scopes. For code that is
# not the library's.
function(sennit_sanitize_folder_lightly)
  if(SENNIT_SANITIZE)
    add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-fno-sanitize=alignment,null,object-size,pointer-overflow,vptr>")
  endif()
  if(SENNIT_SANITIZE MATCHES address AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    add_compile_options(
      "$<$<COMPILE_LANGUAGE:C,CXX>:-fno-sanitize-address-use-after-scope;--param=asan-instrumentation-with-call-threshold=0>")
  endif()
endfunction()

find_package(Threads REQUIRED)

add_library(sennit_headers INTERFACE)
target_include_directories(sennit_headers INTERFACE ${PROJECT_SOURCE_DIR}/include)

# sennit_part(NAME SOURCES ... USES ...): one folder of src/, as the static library sennit_NAME.
function(sennit_part name)
  cmake_parse_arguments(PARSE_ARGV 1 part "" "" "SOURCES;USES")
  add_library(sennit_${name} STATIC ${part_SOURCES})
  target_include_directories(sennit_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(sennit_${name} PUBLIC sennit_headers ${part_USES})
endfunction()

# sennit_precompile(TARGET HEADERS...): for a target with enough separate compilations to repay it.
function(sennit_precompile target)
  get_target_property(merged ${target} UNITY_BUILD)
  get_target_property(sources ${target} SOURCES)
  list(LENGTH sources count)
  if(count GREATER 4 AND NOT merged)
    target_precompile_headers(${target} PRIVATE ${ARGN})
  endif()
endfunction()
