// How long the ring search and a whole job's graphs take. Arguments after Google Benchmark's own are topology files;
// without any it measures the tests' fixtures.
#include <benchmark/benchmark.h>

#include <cstdio>
#include <string>
#include <vector>

#include "topology/cluster.h"
#include "topology/files/files.h"

namespace {

using namespace sennit::topo;

constexpr int kMostRings = 12;

void search(benchmark::State& state, const Machine& machine, Span span) {
  const std::vector<int> gpus = machine.all_of(NodeKind::kGpu);
  Rings rings;
  for ([[maybe_unused]] auto step : state) rings = search_rings(Routes(machine), gpus, span);
  state.counters["rings"] = static_cast<double>(rings.rings.size());
  state.counters["total"] = rings.total.gbps;
  state.counters["bound"] = rings.cut_bound_gbps;
}

// What one rank does. Each NVLink domain has `domain_ranks`, where the machine's switch allows.
void plan(benchmark::State& state, const Machine& machine, int ranks, int domain_ranks) {
  Cluster cluster{{{machine, machine.all_of(NodeKind::kGpu)}}, {}};
  for (int rank = 0; rank < ranks; rank += static_cast<int>(cluster.kinds[0].gpus.size())) {
    cluster.machines.push_back(0);
    cluster.domains.push_back(rank / domain_ranks);
  }
  for ([[maybe_unused]] auto step : state) benchmark::DoNotOptimize(Graphs(cluster, kMostRings).ring(0));
}

void add_benchmarks(const std::string& path) {
  const Machine machine = read_machine_file(path);
  if (machine.all_of(NodeKind::kGpu).empty()) return;
  const auto add = [&](const std::string& what, auto function, auto... arguments) {
    const std::string name = what + "/" + path.substr(path.rfind('/') + 1);
    benchmark::RegisterBenchmark(name.c_str(), function, machine, arguments...)->Unit(benchmark::kMillisecond);
  };
  add("search_inside", search, Span::kOneMachine);
  add("search_across", search, Span::kManyMachines);
  add("graphs_of_one_machine", plan, 1, 1);
  for (const int ranks : {13'107, 131'072}) add("graphs_of_" + std::to_string(ranks) + "_ranks", plan, ranks, 1);
  if (machine.all_of(NodeKind::kNvSwitch).empty()) return;
  for (const int size : {72, kMostGpusInADomain})
    add("graphs_in_domains_of_" + std::to_string(size), plan, 131'072, size);
}

}  // namespace

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  for (int at = 1; at < argc; ++at) add_benchmarks(argv[at]);
  if (argc == 1) {
    for (const std::string name : {"dgx1.xml", "nvswitch.xml", "pcie.xml"}) add_benchmarks(SENNIT_FIXTURES "/" + name);
  }
  benchmark::RunSpecifiedBenchmarks();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
