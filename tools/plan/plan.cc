// `sennit plan`. docs/cost-model.md is its manual.
#include <memory>

#include "failure.h"
#include "plan/forecast.h"
#include "subcommand.h"
#include "topo/gpu_list.h"
#include "topo/input.h"

namespace sennit::command {
namespace plan {
namespace {

struct Question {
  const Collective* collective = nullptr;
  std::optional<std::string> topology;
  std::optional<std::string> gpus;
  int machines = 1;
  std::optional<size_t> bytes;
  Type type = Type::kFloat32;
  bool json = false;
};

void check(const Question& question) {
  if (question.collective == nullptr) throw usage_error("plan needs a collective: one of {}.", collective_names());
  if (!question.collective->moves_data()) return;
  if (!question.bytes)
    throw usage_error("plan needs the size of the {}, as in --bytes 64M.", question.collective->name);
  if (question.bytes == 0U) throw usage_error("--bytes comes to 0, and such a call does nothing. Give 1 or more.");
}

std::vector<int> gpus_in(const topo::Machine& machine, const Question& question) {
  std::vector<int> all = machine.all_of(topo::NodeKind::kGpu);
  if (all.empty() && question.topology) {
    throw usage_error(
        "{} has no GPU, and plan predicts calls on GPUs. Give a file that lists them, such as the output of "
        "`nvidia-smi topo -m`.",
        *question.topology);
  }
  if (all.empty()) {
    throw usage_error(
        "this machine has no GPU, and plan predicts calls on GPUs. Give another's file with --topology, or time this "
        "one with `sennit bench`.");
  }
  return question.gpus ? parse_gpu_list({"--gpus", *question.gpus}, machine) : all;
}

int answer(const Question& question) {
  check(question);
  const topo::Machine machine = load_machine(question.topology);
  const std::vector<int> gpus = gpus_in(machine, question);
  Job job = Job::of(machine, gpus, question.machines);
  const Forecast forecast = Forecast::of(job, *question.collective, question.type, question.bytes.value_or(0));
  Place place{machine.name, question.machines, gpus};
  for (int& gpu : place.gpus) gpu = machine.nodes[gpu].gpu.index;
  print_output(question.json ? forecast_json(place, job, forecast) : forecast_text(place, job, forecast));
  return 0;
}

Type parse_one_type(Flag flag) {
  const std::vector<Type> types = parse_types(flag);
  if (types.size() > 1) throw usage_error("{} cannot be '{}'. Give one of {}.", flag.name, flag.text, type_names());
  return types[0];
}

}  // namespace
}  // namespace plan

Subcommand plan_command() {
  const auto q = std::make_shared<plan::Question>();
  return {"plan",
          "Predict how a collective would run on GPUs, and how long it would take",
          "sennit plan all_reduce --topology machine.xml --nodes 16 --bytes 256M",
          {{"COLLECTIVE", "", collective_names(),
            [q](Flag f) {
              q->collective = parse_collective({"the collective", f.text});
            }},
           {"--topology", "FILE", "A machine's topology file, or - for the standard input (default: this machine)",
            [q](Flag f) { q->topology = f.text; }},
           {"--nodes", "N", "How many such machines (default: 1)",
            [q](Flag f) { q->machines = static_cast<int>(parse_whole_number(f, 1, plan::kMostRanks)); }},
           {"--gpus", "LIST", "The GPUs of each machine that have a rank, as 0,2-5 (default: all)",
            [q](Flag f) { q->gpus = f.text; }},
           {"-b,--bytes", "SIZE", "The larger buffer's size, as for bench; K, M and G are powers of 1024",
            [q](Flag f) { q->bytes = parse_bytes(f); }},
           {"-d,--datatype", "TYPE", "One of " + type_names() + " (default: float32)",
            [q](Flag f) { q->type = plan::parse_one_type(f); }},
           {"--json", nullptr, "Print one JSON object instead of the text", [q](Flag) { q->json = true; }}},
          [q](const std::vector<std::string>&) { return plan::answer(*q); }};
}

}  // namespace sennit::command
