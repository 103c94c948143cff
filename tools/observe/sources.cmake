target_sources(sennit_command PRIVATE observe/asking.cc observe/diagnose.cc observe/reading.cc observe/rank_table.cc
                                      observe/status.cc observe/trace.cc)
target_link_libraries(sennit_command PRIVATE sennit_insight)
