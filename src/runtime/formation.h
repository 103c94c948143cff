// Forms a communicator over any all-gather, which it calls twice, or four times across machines.
#pragma once

#include "control/net/rendezvous.h"
#include "runtime/agreement.h"
#include "runtime/communicator.h"

namespace sennit {

// A failure on one rank, also in `read_options`, is thrown on all. `secret` is one that all ranks share already.
Communicator* form_communicator(int rank, int size, const std::function<Options()>& read_options,
                                const AllGather& all_gather, const std::string& secret = net::with_users_secret(""));

// For a split. `all_gather` runs over the whole parent, so a rank that joins no child must take part too.
Communicator* form_child(int rank, int size, const Communicator& parent, const Options& options,
                         const AllGather& all_gather);
void stand_by_while_children_form(const Communicator& parent, const AllGather& all_gather);

// One that its ranks share. Empty on one machine.
std::string secret_of(const Communicator& comm);

void check_rank_and_size(int rank, int size);

}  // namespace sennit
