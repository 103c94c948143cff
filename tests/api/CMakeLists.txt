sennit_test(api_test
  SOURCES abort_test.cc arithmetic_test.cc bad_arguments_test.cc bad_init_test.cc conformance_test.cc
    dead_peer_test.cc fork_test.cc group_test.cc init_env_test.cc init_test.cc launch_test.cc lifetime_test.cc
    mismatch_test.cc point_to_point_test.cc random_program_test.cc sandbox_test.cc stream_test.cc thread_test.cc
    etiquette_test.cc host_executor_test.cc setup_faults_test.cc uneven_pace_test.cc window_test.cc
    placement_test.cc tuning_test.cc
  USES sennit_test_support sennit_tuning
  ALONE Timeout.* IdleCallback.*)

# The sanitizers own malloc, and their shadow memory would swamp these measurements.
if(NOT SENNIT_SANITIZE)
  sennit_test(budget_test SOURCES budget_test.cc count_allocations.cc huge_test.cc USES sennit_test_support ALONE Slow*)
  target_compile_options(budget_test PRIVATE -O1)
endif()
