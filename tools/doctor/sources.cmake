# What needs no communicator, apart so that the tests can call it. It runs once, so it is not optimised.
add_library(sennit_doctor STATIC
  doctor/finding.cc doctor/output.cc
  doctor/checks/checks.cc doctor/checks/gids.cc doctor/checks/gpus.cc doctor/checks/pcie.cc doctor/checks/process.cc
  doctor/checks/rdma.cc doctor/checks/tcp.cc
  doctor/links/blame.cc doctor/links/comparison.cc doctor/links/link.cc doctor/links/pairing.cc)
target_include_directories(sennit_doctor PUBLIC .)
target_compile_options(sennit_doctor PRIVATE -O0)
target_link_libraries(sennit_doctor PUBLIC sennit_control sennit_survey)

add_library(sennit_doctor_command OBJECT doctor/doctor.cc doctor/roster.cc doctor/links/rounds.cc)
target_compile_options(sennit_doctor_command PRIVATE -O0)
target_link_libraries(sennit_doctor_command PRIVATE sennit_doctor)

target_sources(sennit_command PRIVATE doctor/links/probe.cc)
target_link_libraries(sennit_command PRIVATE sennit_doctor_command sennit_doctor)
