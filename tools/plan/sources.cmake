target_sources(sennit_command PRIVATE plan/plan.cc)
