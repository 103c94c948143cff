# For tests and tools: libsennit.so does not link it.
sennit_part(verifier
  SOURCES access.cc call.cc execution.cc expressions.cc finding.cc form.cc memory.cc pairing.cc result.cc verifier.cc
  USES sennit_collectives)
set_target_properties(sennit_verifier PROPERTIES UNITY_BUILD ON EXCLUDE_FROM_ALL ON)
