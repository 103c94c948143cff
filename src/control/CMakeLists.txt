find_path(SODIUM_INCLUDE_DIR sodium.h REQUIRED)
find_library(SODIUM_LIBRARY NAMES libsodium.a sodium REQUIRED)
sennit_part(control
  SOURCES board.cc launcher.cc lifeline.cc meeting.cc offer.cc rank_claim.cc socket.cc vigilance.cc
          net/address.cc net/dial.cc net/frame.cc net/handshake.cc net/herald.cc net/launched.cc net/launcher_channel.cc
          net/line.cc net/rendezvous.cc net/root.cc net/station.cc net/tree_meeting.cc
  USES sennit_base ${SODIUM_LIBRARY})
target_include_directories(sennit_control SYSTEM PRIVATE ${SODIUM_INCLUDE_DIR})
# Its time goes to system calls: size and compile time matter more than speed.
set_target_properties(sennit_control PROPERTIES UNITY_BUILD ON)
target_compile_options(sennit_control PRIVATE $<$<CONFIG:Release>:-O1>)

# Only its headers: the library is loaded under a launcher that has it.
find_path(PMIX_INCLUDE_DIR pmix.h PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/pmix2/include)
if(PMIX_INCLUDE_DIR)
  target_include_directories(sennit_control SYSTEM PRIVATE ${PMIX_INCLUDE_DIR})
endif()
