target_sources(sennit_command PRIVATE tune/forcing.cc tune/race.cc tune/table_output.cc tune/tune.cc tune/verdicts.cc)
target_link_libraries(sennit_command PRIVATE sennit_tuning)
