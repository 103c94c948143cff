// The C API: counters.
#include <cstring>

#include "runtime/boundary.h"
#include "runtime/recorder.h"
#include "runtime/sentry.h"

using namespace sennit;

sennit_status sennit_comm_get_counters(sennit_comm comm, sennit_counters* counters) {
  return guarded(__func__, [&] {
    const size_t struct_size = require(counters, "counters").struct_size;
    check_struct_size("sennit_counters", struct_size, offsetof(sennit_counters, seconds_waiting) + sizeof(double));
    const auto shared = Communicator::from(comm);
    const Board::Entry& own = shared->board.own();
    const auto &sent = own.counts[static_cast<int>(Collective::kSend)],
               &received = own.counts[static_cast<int>(Collective::kRecv)];
    sennit_counters filled{.struct_size = std::min(struct_size, sizeof filled),
                           .collectives = own.latest_call,
                           .collective_bytes = 0,
                           .sends = sent.calls,
                           .sent_bytes = sent.bytes,
                           .receives = received.calls,
                           .received_bytes = received.bytes,
                           .seconds_waiting = static_cast<double>(own.waited_nanoseconds) / 1e9};
    for (const auto& count : own.counts) {
      if (&count != &sent && &count != &received) filled.collective_bytes += count.bytes;
    }
    std::memcpy(counters, &filled, filled.struct_size);
  });
}

sennit_status sennit_metrics_text(char* text, size_t capacity, size_t* length) {
  return guarded(__func__, [&] {
    if (capacity > 0) require(text, "text");
    std::vector<Snapshot> snapshots;
    if (const std::shared_ptr<Sentry> sentry = Sentry::existing()) {
      sentry->visit([&](const Communicator& comm) { snapshots.push_back(take_snapshot(comm, 1)); });
    }
    const std::string whole = prometheus_text(snapshots);
    require(length, "length") = whole.size();
    if (capacity > 0) text[whole.copy(text, capacity - 1)] = '\0';
  });
}
