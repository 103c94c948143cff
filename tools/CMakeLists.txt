find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
sennit_sanitize_folder_lightly()

# Apart, so that the tests can hold the benchmark's expected results against the reference.
add_library(sennit_bench_pattern STATIC bench/pattern.cc)
target_include_directories(sennit_bench_pattern PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(sennit_bench_pattern PUBLIC sennit_headers)

add_executable(sennit_command
  main.cc command_line.cc settings_text.cc values.cc
  bench/bench.cc bench/buffer.cc bench/cases.cc bench/collective.cc bench/job.cc bench/measure.cc bench/start.cc
  bench/setup.cc bench/team.cc bench/trial.cc
  launch/cores.cc launch/environment.cc launch/launch.cc launch/process_tree.cc launch/signals.cc launch/spawn.cc
  launch/supervisor.cc
  report/chart.cc report/json.cc report/plot.cc report/report.cc report/table.cc)
target_link_libraries(sennit_command
  PRIVATE sennit sennit_base sennit_bench_pattern CLI11::CLI11 nlohmann_json::nlohmann_json)
target_link_libraries(sennit_command PRIVATE sennit_detect)
foreach(subcommand topo plan tune doctor observe)
  include(${subcommand}/sources.cmake)
endforeach()
# A target of its own, so that the linter sees it in every configuration.
add_library(sennit_no_gpu OBJECT EXCLUDE_FROM_ALL bench/no_gpu.cc)
target_link_libraries(sennit_no_gpu PRIVATE sennit_base sennit_bench_pattern)
# The command takes CUDA's declarations only, and loads the runtime when it needs one.
if(SENNIT_HAS_CUDA)
  target_sources(sennit_command PRIVATE bench/gpu.cc)
  target_include_directories(sennit_command SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(sennit_command PRIVATE ${CMAKE_DL_LIBS})
else()
  target_link_libraries(sennit_command PRIVATE sennit_no_gpu)
endif()
# These two run once, and optimising their libraries' templates would take longer than compiling all the rest.
set_source_files_properties(command_line.cc report/json.cc PROPERTIES COMPILE_OPTIONS -O0)
if(SENNIT_SANITIZE)
  target_compile_options(sennit_command PRIVATE -O0)
endif()

file(RELATIVE_PATH library_from_command ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(sennit_command PROPERTIES OUTPUT_NAME sennit INSTALL_RPATH "$ORIGIN/${library_from_command}")
install(TARGETS sennit_command)
