target_sources(sennit_command PRIVATE tune/tune.cc)
