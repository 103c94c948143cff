# The PyTorch backend, and the Python package that carries it. A sanitized library cannot be loaded into Python.
if(SENNIT_SANITIZE)
  return()
endif()
set(backend ${PROJECT_SOURCE_DIR}/src/frontends/torch)

if(TARGET sennit_cuda AND TARGET gpusim)
  add_executable(stream_order_test stream_order_test.cc)
  set_target_properties(stream_order_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_include_directories(stream_order_test PRIVATE ${backend})
  target_link_libraries(stream_order_test PRIVATE sennit GTest::gtest_main CUDA::cudart Threads::Threads)
  target_link_options(stream_order_test PRIVATE LINKER:--enable-new-dtags)
  target_compile_options(stream_order_test PRIVATE -O0)
  add_dependencies(stream_order_test sennit_cuda gpusim)
  gtest_discover_tests(stream_order_test TEST_PREFIX torch/ DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES TIMEOUT 300 ENVIRONMENT LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/gpusim)
endif()

set(toolkit ${PROJECT_SOURCE_DIR}/build/toolkits/torch)
if(NOT EXISTS ${toolkit}/complete)
  message(STATUS "There is no PyTorch in ${toolkit}, so Python is not tested. ./dev test installs it")
  return()
endif()

# The package compiles these at first use. The target is for the linter and for editors.
file(GLOB sources CONFIGURE_DEPENDS ${backend}/*.cc)
file(GLOB headers ${toolkit}/include ${toolkit}/lib/python3*/site-packages/torch/include)
add_library(sennit_torch OBJECT EXCLUDE_FROM_ALL ${sources})
target_include_directories(sennit_torch SYSTEM PRIVATE ${headers})
target_link_libraries(sennit_torch PRIVATE sennit_headers)

set(python ${toolkit}/bin/python)
add_test(NAME python/Wheel.Installs COMMAND ${PROJECT_SOURCE_DIR}/tests/python/install.sh ${python} ${PROJECT_BINARY_DIR})
add_test(NAME python/Api COMMAND ${python} -m pytest ${PROJECT_SOURCE_DIR}/tests/python)
add_test(NAME torch/Slow/Jobs COMMAND ${python} -m pytest ${CMAKE_CURRENT_SOURCE_DIR}/jobs_test.py)
set_tests_properties(python/Wheel.Installs PROPERTIES FIXTURES_SETUP wheel TIMEOUT 300)
set(environment PYTHONPATH=${PROJECT_BINARY_DIR}/python/site TORCH_EXTENSIONS_DIR=${PROJECT_BINARY_DIR}/python)
if(TARGET sennit_cuda AND TARGET gpusim)
  list(APPEND environment GPU_SIMULATOR=$<TARGET_FILE:gpusim>)
endif()
# The cost starts the long one first, beside the other tests.
set_tests_properties(python/Api torch/Slow/Jobs PROPERTIES FIXTURES_REQUIRED wheel TIMEOUT 900 ENVIRONMENT "${environment}")
set_tests_properties(python/Wheel.Installs torch/Slow/Jobs PROPERTIES COST 1000)
