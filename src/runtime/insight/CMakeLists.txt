# Pure functions, which the library and the command share.
sennit_part(insight SOURCES blame.cc call_text.cc prometheus.cc snapshot.cc USES sennit_base)
set_target_properties(sennit_insight PROPERTIES UNITY_BUILD ON)
target_compile_options(sennit_insight PRIVATE $<$<CONFIG:Release>:-O1>)
