sennit_test(protocol_test SOURCES link_test.cc store_choice_test.cc USES sennit_base)
