#include "config.h"

#include "environment.h"

namespace sennit::nccl {

Options Options::read(const Config* config) {
  const Config given = read_struct(config);
  if (given.blocking != kUnset && given.blocking != 0 && given.blocking != 1) {
    fail(kInvalidArgument, "the config's `blocking` is ", given.blocking, ". Give 0 or 1.");
  }
  if (given.most_blocks != kUnset || given.network != nullptr || given.traffic_class != kUnset) {
    sennit_log(SENNIT_LOG_INFO,
               "ncclConfig_t's maxCTAs, netName and trafficClass are ignored. NCCL_MAX_CTAS, NCCL_NET and NCCL_IB_TC "
               "set them for the process.");
  }
  // Before 2.27 the struct had no name, whatever lies there.
  const bool is_named = given.preamble.version >= 22700 && given.name != nullptr;
  return {adopt_environment().blocking.value_or(given.blocking != 0), is_named ? given.name : ""};
}

sennit_config Options::for_sennit() const {
  sennit_config config = sennit_default_config();
  config.name = name.c_str();
  config.timeout_seconds = -1;  // NCCL's programs may wait for hours, and have watchdogs of their own
  config.nonblocking = 1;       // a job does the waiting, and has a handle to interrupt meanwhile
  return config;
}

void check_call_config(const CallConfig& config) {
  if (config.launch_event != nullptr) {
    fail(kInvalidUsage, "launchCompletionEvent is not supported by Sennit. Record an event after the call.");
  }
  if (config.algorithms != nullptr && *config.algorithms != '\0' && config.insists_on_algorithms != 0) {
    fail(kInvalidUsage, "algSelection is not supported by Sennit. Set forceAlgSelection to 0, or use NCCL_ALGO.");
  }
}

}  // namespace sennit::nccl
