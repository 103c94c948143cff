# Nothing here starts a thread.
if(SENNIT_SANITIZE STREQUAL "thread")
  return()
endif()

sennit_test(schedules_test
  SOURCES broken_family_test.cc broken_loan_test.cc broken_rule_test.cc catalogue_test.cc double_tree_test.cc
    traffic_test.cc mutation.cc numeric_run.cc proofs.cc
  USES sennit_verifier)
# The full sweep takes the same paths as the quick one, and a sanitizer would stretch it to many minutes.
if(NOT SENNIT_SANITIZE)
  target_sources(schedules_test PRIVATE slow_sweep_test.cc)
  target_compile_options(schedules_test PRIVATE -O1)
endif()
