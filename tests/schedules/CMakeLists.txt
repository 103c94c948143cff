# Nothing here starts a thread.
if(SENNIT_SANITIZE STREQUAL "thread")
  return()
endif()

set(sources
  broken_family_test.cc broken_loan_test.cc broken_rule_test.cc catalogue_test.cc double_tree_test.cc traffic_test.cc
  mutation.cc numeric_run.cc proofs.cc)
# The full sweep takes the same paths as the quick one, and a sanitizer would stretch it to many minutes.
if(NOT SENNIT_SANITIZE)
  list(APPEND sources slow_sweep_test.cc)
endif()
sennit_test(schedules_test SOURCES ${sources} USES sennit_verifier)
target_compile_options(schedules_test PRIVATE -O1)
