// Short spellings of calls on vectors of int32, for tests that are about something other than the data.
#pragma once

#include <cstdint>
#include <vector>

#include "sennit/sennit.h"

namespace sennit::test {

using Ints = std::vector<int32_t>;

// More elements than a link can hold, so that a send must wait for its receive.
inline constexpr size_t kManyInts = size_t{1} << 19;

inline sennit_status sum(Ints& data, sennit_comm comm, sennit_stream stream = SENNIT_BLOCKING) {
  return sennit_all_reduce(data.data(), data.data(), data.size(), SENNIT_INT32, SENNIT_SUM, comm, stream);
}

inline sennit_status send(const Ints& data, int peer, sennit_comm comm, sennit_stream stream = SENNIT_BLOCKING) {
  return sennit_send(data.data(), data.size(), SENNIT_INT32, peer, comm, stream);
}

inline sennit_status receive(Ints& data, int peer, sennit_comm comm, sennit_stream stream = SENNIT_BLOCKING) {
  return sennit_recv(data.data(), data.size(), SENNIT_INT32, peer, comm, stream);
}

// Defined apart from the tests, which are compiled without optimisation.
Ints ints(size_t count, int32_t value);
bool all_are(const Ints& data, int32_t value);

}  // namespace sennit::test
