#include "bench/job.h"

#include <algorithm>

#include "failure.h"

namespace sennit::command {

void throw_last_error(sennit_status status) {
  throw Failure(status == SENNIT_ERROR_INVALID_ARGUMENT ? kExitUsage : kExitFailure, sennit_last_error());
}

Job::Job(const char* name, double timeout_seconds) {
  sennit_config config = sennit_default_config();
  config.name = name;
  config.timeout_seconds = timeout_seconds;
  require(sennit_comm_init_env(&comm_, &config));
  sennit_comm_rank(comm_, &rank_);
  sennit_comm_size(comm_, &ranks_);
}

// The uneven form, because it is not one of those measured: a fault in the subject should not falsify its report.
void Job::gather_bytes(const void* own, void* all, size_t bytes) const {
  const std::vector<size_t> counts(ranks_, bytes);
  require(sennit_all_gather_v(own, all, counts.data(), nullptr, SENNIT_UINT8, comm_, SENNIT_BLOCKING));
}

void Job::all_or_none(const std::function<void()>& step) const {
  int exit_status = 0;
  std::string message;
  try {
    step();
  } catch (const Failure& failure) {
    exit_status = failure.exit_status();
    message = failure.what();
  }
  const std::vector<int> statuses = gather(&exit_status);
  const auto first = std::find_if(statuses.begin(), statuses.end(), [](int status) { return status != 0; });
  if (first == statuses.end()) return;
  if (first - statuses.begin() == rank_) print_error(message);
  barrier();  // the launcher may kill every rank as soon as one exits
  throw Failure(*first, "");
}

}  // namespace sennit::command
