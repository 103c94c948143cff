// The checks of one machine, as one of its processes sees it. docs/doctor.md lists them.
#pragma once

#include <optional>

#include "base/text.h"
#include "bench/gpu.h"
#include "control/net/address.h"
#include "doctor/finding.h"
#include "topo/survey.h"
#include "topology/detect/detect.h"
#include "topology/detect/nvml_source.h"

namespace sennit::command::doctor {

// What only the job can tell. The defaults are for a process that has none.
struct Context {
  int ranks = 1;                    // on this machine
  int cpus = 0;                     // that they may run on, together; 0 if it is not known
  bool is_users_job = false;        // a launcher chose the number of ranks
  bool spans_machines = false;      // so each rank listens already
  bool ignores_gpus = false;        // --device host
  bool needs_gpus = false;          // --device cuda
  GpuSurvey cuda{};                 // CUDA's view
  std::optional<int> read_error{};  // of process_vm_readv on another rank, if one was there: 0 or an errno
};

struct RdmaPort {
  std::string name;   // as SENNIT_VERBS_DEVICES has it: "mlx5_0:1"
  std::string label;  // as `sennit topo` has it
  int nic;
  topo::Port port;
};

// All that the checks look at. Files are read through `sysfs`, so HWLOC_FSROOT can stand in for them.
struct Subject {
  explicit Subject(const topo::Libraries& libraries = {});
  Subject(const Subject&) = delete;

  // Those that are active and that the settings admit.
  std::vector<RdmaPort> ports_in_use() const;
  // None with --device host.
  std::vector<int> gpus() const { return context.ignores_gpus ? std::vector<int>() : survey.gpus; }
  bool is_virtual_machine() const;

  topo::Sysfs sysfs;
  topo::Machine machine;
  view::Survey survey;
  topo::NvmlReport nvml;
  const char* verbs_library;
  std::vector<RdmaPort> rdma_ports;
  std::vector<net::Interface> interfaces;
  std::string interfaces_error;  // the library's
  Context context;
};

// Each check gives at least one finding. A bad setting is a finding too.
Findings check_machine(const Subject& subject);

// These leave Finding::check to it.
Findings check_memlock(const Subject& subject);
Findings check_ptrace(const Subject& subject);
Findings check_cpu_quota(const Subject& subject);
Findings check_driver(const Subject& subject);
Findings check_peer_access(const Subject& subject);
Findings check_acs(const Subject& subject);
Findings check_iommu(const Subject& subject);
Findings check_topology(const Subject& subject);
Findings check_rdma_ports(const Subject& subject);
Findings check_gids(const Subject& subject);
Findings check_tcp_ports(const Subject& subject);
Findings check_interfaces(const Subject& subject);

inline Finding not_needed(const std::string& text) { return {"", Level::kNotNeeded, text}; }
inline Finding passed(const std::string& text) { return {"", Level::kPassed, text}; }
inline Finding unchecked(const std::string& text, const std::string& remedy) {
  return {"", Level::kUnchecked, text, remedy};
}
inline Finding advice(const std::string& text, const std::string& remedy) { return {"", Level::kAdvice, text, remedy}; }
inline Finding problem(const std::string& text, const std::string& remedy) {
  return {"", Level::kProblem, text, remedy};
}
Finding from_warning(Level level, const view::Warning& warning);
// The library's errors and remarks end in their remedy. `otherwise` is for those of one sentence.
Finding from_message(Level level, const std::string& message, const std::string& otherwise);

// In GB/s, the least that the transport's devices here are built for. 0 if they do not say, or are not to be believed.
double nominal_tcp_gbps(const Subject& subject);
double nominal_rdma_gbps(const Subject& subject);

}  // namespace sennit::command::doctor
