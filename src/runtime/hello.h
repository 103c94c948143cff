// What each rank tells the others first as a communicator forms, and what follows from that.
#pragma once

#include "control/offer.h"
#include "runtime/agreement.h"
#include "runtime/table_agreement.h"
#include "topology/host.h"

namespace sennit {

struct Hello {
  int32_t version = SENNIT_VERSION;
  int32_t rank = 0;
  int32_t size = 0;
  int32_t pid = 0;
  int32_t algorithm = 0;  // these four as their settings' choices
  int32_t protocol = 0;
  int32_t round_once = 0;
  int32_t reproducible = 0;
  bool may_read_processes = false;
  uint32_t cuda_memory_mib = 0;
  uint64_t machine = 0;
  uint64_t kernel = 0;
  Token process;
  uint64_t process_token_address = 0;  // for peers to try reading
  HostShare host;
  TableNote table;
  Ticket segment;  // rank 0's, if it is the only machine
  Outcome outcome;
};

// Throws unless the ranks have one version, their own places, and the same settings where that matters.
void require_agreement(const std::vector<Hello>& hellos);
// How many ranks take turns on a CPU.
int ranks_per_cpu(std::span<const HostShare> hosts);
// 0 if process_vm_readv reaches all the processes of that machine, or else an errno.
int probe_reading(const std::vector<Hello>& hellos, uint64_t machine);

}  // namespace sennit
