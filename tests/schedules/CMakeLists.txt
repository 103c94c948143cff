# The verifier is not shipped and is slow under a sanitizer, and the API's tests run the same schedules there.
if(SENNIT_SANITIZE)
  return()
endif()

sennit_test(schedules_test
  SOURCES across_test.cc broken_family_test.cc broken_loan_test.cc broken_rule_test.cc catalogue_test.cc double_tree_test.cc
    gpu_programs_test.cc pairwise_test.cc traffic_test.cc mutation.cc numeric_run.cc proofs.cc slow_sweep_test.cc
  USES sennit_verifier)
target_compile_options(schedules_test PRIVATE -O1)
