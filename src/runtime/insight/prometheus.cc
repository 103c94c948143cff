// Snapshots in Prometheus's text format, which wants each metric's samples together.
#include "runtime/insight/snapshot.h"

namespace sennit {

std::string prometheus_text(std::span<const Snapshot> snapshots) {
  struct Metric {
    const char* name;
    const char* type;
    const char* help;
    std::string samples{};
  } metrics[] = {{"sennit_calls_total", "counter", "Calls issued."},
                 {"sennit_bytes_total", "counter", "Bytes in the larger buffer of each call."},
                 {"sennit_waiting_seconds_total", "counter", "Time spent waiting for peers."},
                 {"sennit_stalled_seconds", "gauge", "How long the current call has made no progress."},
                 {"sennit_status", "gauge", "The communicator's failure as a sennit_status, or 0."}};
  auto& [calls, bytes, waiting, stalled, status] = metrics;
  for (const Snapshot& snapshot : snapshots) {
    // A label's escapes are a subset of JSON's, and json_string() uses no others.
    const std::string labels = fmt::format(R"(communicator="{}",name={},rank="{}")", snapshot.communicator,
                                           json_string(snapshot.name), snapshot.rank);
    const auto add = [&](Metric& metric, const std::string& more_labels, auto value) {
      metric.samples += fmt::format("{}{{{}{}}} {}\n", metric.name, labels, more_labels, value);
    };
    for (int i = 0; i < kCollectiveCount; ++i) {
      if (snapshot.counts[i].calls == 0) continue;
      const std::string label = fmt::format(R"(,call="{}")", kCollectiveNames[i]);
      add(calls, label, snapshot.counts[i].calls);
      add(bytes, label, snapshot.counts[i].bytes);
    }
    const Standing& own = snapshot.ranks.at(snapshot.rank).standing;
    add(waiting, "", static_cast<double>(own.waited_nanoseconds) / 1e9);
    add(stalled, "", snapshot.failure ? 0 : own.stall.milliseconds / 1e3);
    add(status, "", snapshot.failure ? snapshot.failure->status() : 0);
  }
  std::string text;
  for (const Metric& metric : metrics) {
    text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n{3}", metric.name, metric.help, metric.type, metric.samples);
  }
  return text;
}

}  // namespace sennit
