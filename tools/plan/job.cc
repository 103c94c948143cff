#include "plan/job.h"

#include <algorithm>

#include "base/settings.h"
#include "failure.h"
#include "topo/survey.h"

namespace sennit::command::plan {
namespace {

constexpr int kOldestSm = 75;

std::vector<std::string> obstacles_to(const topo::Machine& machine, const std::vector<int>& gpus, int machines) {
  const auto any_gpu = [&](auto is_such) {
    return std::any_of(gpus.begin(), gpus.end(), [&](int node) { return is_such(machine.nodes[node].gpu); });
  };
  std::vector<std::string> obstacles;
  if (gpus.size() * machines > gpu::kMostRanks) {
    obstacles.push_back(fmt::format("a communicator on GPUs has at most {} ranks", gpu::kMostRanks));
  }
  if (any_gpu([](const topo::Gpu& gpu) { return !gpu.gcn.empty(); })) {
    obstacles.emplace_back("it does not run on AMD's GPUs");
  } else if (any_gpu([](const topo::Gpu& gpu) { return gpu.sm != 0 && gpu.sm < kOldestSm; })) {
    obstacles.emplace_back("it needs compute capability 7.5 or later");
  }
  return obstacles;
}

// A file says that its machine is in an NVLink domain, but not how large that is.
topo::Cluster cluster_of(const topo::Machine& machine, const std::vector<int>& gpus, int machines,
                         std::vector<std::string>& notes) {
  constexpr int kGpusInARack = 72;
  topo::Cluster cluster{{{machine, gpus}}, std::vector<int>(machines, 0)};
  if (machines == 1 || machine.nodes[gpus[0]].gpu.domain.empty()) return cluster;
  const int in_rack = std::max(1, kGpusInARack / static_cast<int>(machine.all_of(topo::NodeKind::kGpu).size()));
  cluster.domains.resize(machines);
  for (int i = 0; i < machines; ++i) cluster.domains[i] = i / in_rack;
  notes.push_back(fmt::format("An NVLink domain is taken to be a rack of {} machines.", in_rack));
  return cluster;
}

}  // namespace

Job Job::of(const topo::Machine& machine, const std::vector<int>& gpus, int machines) {
  if (gpus.size() * machines > kMostRanks) {
    throw usage_error("--nodes {} makes {} ranks, and the most is {}. Give {} or fewer.", machines,
                      gpus.size() * machines, kMostRanks, kMostRanks / gpus.size());
  }
  const int ranks = static_cast<int>(gpus.size()) * machines;
  std::vector<std::string> notes;
  for (const Setting& setting :
       {kAlgorithmSetting, kProtocolSetting, kRoundOnceSetting, kCudaMemorySetting, kCudaBlocksSetting}) {
    if (const char* value = variable(setting.name)) notes.push_back(fmt::format("{} is {}.", setting.name, value));
  }
  if (variable(kTuningFileSetting.name) != nullptr) {
    notes.push_back(fmt::format("This is the model's choice; a job would follow {} first.", kTuningFileSetting.name));
  }

  const bool has_layout = machines == 1 && ranks <= gpu::kMostRanks;
  const size_t budget = gpu::budget_for_regions(read_number(kCudaMemorySetting, 1, 65536));
  const gpu::Layout layout = has_layout ? gpu::layout_for(ranks, budget) : gpu::kNetworkLayout;
  if (!has_layout) {
    notes.push_back(fmt::format("Links are taken to have {} channels and slots of {} KiB, as a network needs.",
                                layout.collective_channels, layout.slot_bytes >> 10));
  }
  const uint32_t blocks = read_number(kCudaBlocksSetting, 0, 1024);
  const gpu::Agreed agreed{.ranks = ranks,
                           .layout = layout,
                           .channels = std::min(layout.collective_channels, blocks != 0 ? blocks : gpu::kUsualBlocks),
                           .all_local = ranks == 1,
                           .algorithm = read_forced<Algorithm>(kAlgorithmSetting),
                           .protocol = read_forced<Protocol>(kProtocolSetting)};

  topo::Graphs graphs(cluster_of(machine, gpus, machines, notes),
                      has_layout ? gpu::most_rings(ranks, layout) : static_cast<int>(layout.collective_channels));
  gpu::Selector selector(agreed, graphs.capacity(), {}, read_choice(kRoundOnceSetting) == 1,
                         read_choice(kReproducibleSetting) == 1);
  if (graphs.capacity().machines > 1 && graphs.capacity().network_medium == topo::Medium::kTcp) {
    notes.push_back(fmt::format("The NICs have no RDMA. TCP is taken to carry {:.1f} GB/s a machine at most.",
                                gpu::kFittedPrices.tcp_gbps));
  }
  const view::Survey survey(machine, gpus, machines);
  for (std::string& remark : survey.remarks()) notes.push_back(std::move(remark));
  std::vector<std::string> warnings;
  if (survey.lacks_gpu_links()) warnings.emplace_back(view::kLacksGpuLinks);
  for (const view::Warning& warning : survey.warnings) warnings.push_back(warning.text());
  if (machines > 1) {
    notes.emplace_back(
        "Across machines this is what the links allow. The library chooses by a simpler model there, with smaller "
        "slots.");
  }
  return {std::move(graphs), std::move(selector), obstacles_to(machine, gpus, machines), std::move(warnings),
          std::move(notes)};
}

}  // namespace sennit::command::plan
