# Nothing here starts a thread.
if(SENNIT_SANITIZE STREQUAL "thread")
  return()
endif()

sennit_test(protocol_test SOURCES executor_test.cc link_test.cc store_choice_test.cc USES sennit_executor)
