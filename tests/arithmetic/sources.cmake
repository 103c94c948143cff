# The tests that need only GoogleTest, and so also build for AArch64.
set(portable_sources
    dispatch_test.cc guarded_memory.cc harness.cc known_answers_test.cc layout_test.cc results_test.cc values.cc)
list(TRANSFORM portable_sources PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
