# As for topo, optimising it would only lengthen the build.
add_library(sennit_plan_command OBJECT
  plan/forecast.cc plan/forecast_json.cc plan/forecast_text.cc plan/job.cc plan/plan.cc plan/share.cc)
target_include_directories(sennit_plan_command PRIVATE .)
target_compile_options(sennit_plan_command PRIVATE -O0)
target_link_libraries(sennit_plan_command PUBLIC sennit_collectives)
target_link_libraries(sennit_command PRIVATE sennit_plan_command)
