// NVIDIA's driver, peer access, and the rest of `sennit topo`'s warnings.
#include <algorithm>
#include <cctype>
#include <sstream>

#include "base/settings.h"
#include "doctor/checks/checks.h"
#include "report/words.h"
#include "topology/files/pci_ids.h"

namespace sennit::command::doctor {
namespace {

// Of "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  580.95.05  Release Build". Empty if none is loaded.
std::string driver_version(const topo::Sysfs& sysfs) {
  std::istringstream words(sysfs.text("/proc/driver/nvidia/version"));
  for (std::string word; words >> word;) {
    if (std::isdigit(static_cast<unsigned char>(word[0])) != 0 && word.find('.') != std::string::npos) return word;
  }
  return "";
}

bool is_about_peer_access(const view::Warning& warning) {
  return warning.kind == "no_peer_access" || warning.kind == "mig";
}

// Other checks speak of these.
bool is_about_drivers(const Subject& subject, const std::string& remark) {
  return remark.starts_with("NVML") || remark.starts_with("Verbs") || remark.starts_with("RDMA") ||
         std::ranges::count(subject.nvml.remarks, remark) > 0;
}

}  // namespace

Findings check_driver(const Subject& subject) {
  const Context& context = subject.context;
  if (context.ignores_gpus) return {not_needed("GPUs are left out")};
  const auto is_nvidias = [&](int gpu) { return subject.machine.nodes[gpu].vendor_id == topo::kNvidiaVendor; };
  const std::string version = driver_version(subject.sysfs);
  Findings found;
  for (const std::string& remark : subject.nvml.remarks) {
    const bool is_refusal = remark.find("does not permit") != std::string::npos;
    found.push_back(from_message(is_refusal ? Level::kUnchecked : Level::kProblem, remark, "See `nvidia-smi`."));
  }
  if (context.cuda.count > 0) {
    if (!subject.nvml.failure.empty()) {
      found.push_back(advice("CUDA works, but NVML does not, so rings ignore NVLinks: " + subject.nvml.failure,
                             "Install the driver's utilities; in a container, add \"utility\" to "
                             "NVIDIA_DRIVER_CAPABILITIES."));
    }
    if (!found.empty()) return found;
    return {passed(joined({version, "CUDA sees " + counted(context.cuda.count, "GPU")}))};
  }
  if (std::ranges::none_of(subject.survey.gpus, is_nvidias) && !context.needs_gpus) {
    return found.empty() ? Findings{not_needed("no NVIDIA GPU")} : found;
  }
  if (version.empty() && !subject.nvml.failure.empty()) {
    found.push_back(problem("NVIDIA's driver is not loaded",
                            "Install it, or see dmesg for why it fails. If no GPU is wanted, add --device host."));
  } else {
    found.push_back(from_message(Level::kProblem, "CUDA has no GPU: " + context.cuda.obstacle, "See `nvidia-smi`."));
    if (!subject.nvml.failure.empty()) found.back().text += ". NVML fails too: " + subject.nvml.failure;
    found.back().remedy += " If no GPU is wanted, add --device host.";
  }
  return found;
}

Findings check_peer_access(const Subject& subject) {
  const std::vector<int> gpus = subject.gpus();
  if (gpus.size() < 2 && subject.context.cuda.count < 2) return {not_needed("fewer than two GPUs")};
  if (read_choice(kCudaP2pSetting) == 0) {
    return {advice(fmt::format("{}=0 sends the GPUs' data through host memory", kCudaP2pSetting.name),
                   "Unset it, unless peer access is known to be broken.")};
  }
  Findings found;
  for (const view::Warning& warning : subject.survey.warnings) {
    if (is_about_peer_access(warning)) found.push_back(from_warning(Level::kAdvice, warning));
  }
  if (subject.context.is_users_job && subject.context.ranks < subject.context.cuda.count) {
    found.push_back(unchecked(fmt::format("only {} of {} GPUs have a rank, so the others' links are not tested",
                                          subject.context.ranks, subject.context.cuda.count),
                              "Start a rank for each GPU."));
  }
  if (!found.empty()) return found;
  const auto is_known = [&](int gpu) {
    return subject.machine.nodes[gpu].gpu.p2p == topo::Answer::kYes || std::ranges::all_of(gpus, [&](int peer) {
             return subject.survey.routes.path(gpu, peer).distance <= topo::Distance::kNvlink;
           });
  };
  if (gpus.size() < 2 || !std::ranges::all_of(gpus, is_known)) {
    return {unchecked("NVML does not tell whether the GPUs reach each other", "See `nvidia-smi topo -p2p r`.")};
  }
  return {passed("NVML reports NVLink or peer access for each GPU")};
}

Findings check_topology(const Subject& subject) {
  Findings found;
  for (const view::Warning& warning : subject.survey.warnings) {
    if (is_about_peer_access(warning) || warning.kind == "port_down" || warning.kind == "slow_port") continue;
    if (subject.context.ignores_gpus && subject.machine.nodes[warning.nodes[0]].kind != topo::NodeKind::kNic) continue;
    // The others may be how the machine was built.
    found.push_back(from_warning(warning.kind == "dead_nvlink" ? Level::kProblem : Level::kAdvice, warning));
  }
  for (const std::string& remark : subject.machine.remarks) {
    // One without a remedy only says what a container hides.
    const Finding one = from_message(Level::kAdvice, remark, "");
    if (!one.remedy.empty() && !is_about_drivers(subject, remark)) found.push_back(one);
  }
  return found.empty() ? Findings{passed(subject.survey.contents())} : found;
}

}  // namespace sennit::command::doctor
