// Collective set-up must not strand the other ranks when one fails. So a rank catches its failure, still takes part in
// every exchange, and all throw together at the end.
#pragma once

#include <functional>
#include <vector>

#include "base/error.h"
#include "protocol/call.h"

namespace sennit {

// Throws on failure.
using AllGather = std::function<void(const void* send, void* receive, size_t bytes)>;

class Communicator;
// The caller has entered the communicator.
AllGather all_gather_over(Communicator& comm, Purpose purpose);

// Plain bytes.
struct Outcome {
  template <class Work>
  static Outcome of(const Work& work) {
    Outcome outcome;
    try {
      work();
    } catch (...) {
      const Error error = current_error();
      outcome.status = error.status();
      store_text(outcome.text, error.what());
    }
    return outcome;
  }

  sennit_status status = SENNIT_SUCCESS;
  char text[508] = {};
};

// The record of a step that has nothing else to tell.
struct Done {
  Outcome outcome;
};

template <class Record>
std::vector<Record> exchange(const Record& mine, int size, const AllGather& all_gather) {
  static_assert(std::is_trivially_copyable_v<Record>);
  std::vector<Record> all(size);
  all_gather(&mine, all.data(), sizeof mine);
  return all;
}

// Throws this rank's failure, or else the first of another's.
template <class Record>
void require_success(const std::vector<Record>& records, int rank) {
  const Outcome& own = records[rank].outcome;
  if (own.status != SENNIT_SUCCESS) throw Error(own.status, own.text);
  for (size_t other = 0; other < records.size(); ++other) {
    const Outcome& outcome = records[other].outcome;
    if (outcome.status != SENNIT_SUCCESS) fail(outcome.status, "rank {} failed: {}", other, &outcome.text[0]);
  }
}

}  // namespace sennit
