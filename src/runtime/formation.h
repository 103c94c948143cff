// Forms a communicator over any all-gather, which it calls twice, or four times across machines.
#pragma once

#include "control/meeting.h"
#include "runtime/agreement.h"
#include "runtime/communicator.h"

namespace sennit {

// A failure on one rank, also in `read_options`, is thrown on all. `secret` is one that all ranks share already.
Communicator* form_communicator(int rank, int size, const std::function<Options()>& read_options,
                                const AllGather& all_gather, const std::string& secret = net::with_users_secret(""));
Communicator* form_communicator(const Invitation& invitation, const Options& options);

// Collective over `parent`, which the caller has entered. Null for SENNIT_NO_COLOR.
Communicator* split_communicator(Communicator& parent, int color, int key, const Options& options);

void check_rank_and_size(int rank, int size);

}  // namespace sennit
