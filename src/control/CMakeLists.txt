sennit_part(control SOURCES board.cc launcher.cc lifeline.cc meeting.cc offer.cc rank_claim.cc socket.cc USES sennit_base)
