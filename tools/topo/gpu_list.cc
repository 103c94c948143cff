#include "topo/gpu_list.h"

#include <algorithm>
#include <charconv>

#include "failure.h"

namespace sennit::command {
namespace {

int parse_gpu_number(Flag flag, std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  int number = -1;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && end == text.data() + text.size() && number >= 0) return number;
  throw usage_error("{} cannot be '{}'. Give GPUs' numbers and ranges, as in 0,2-5.", flag.name, flag.text);
}

int node_of_gpu(Flag flag, const topo::Machine& machine, int64_t index) {
  const std::vector<int> all = machine.all_of(topo::NodeKind::kGpu);
  for (const int node : all) {
    if (machine.nodes[node].gpu.index == index) return node;
  }
  if (all.empty()) throw usage_error("the machine has no GPU. Leave out {}.", flag.name);
  throw usage_error("{} names GPU {}, which the machine lacks. Choose from {}.", flag.name, index,
                    gpu_numbers(machine, all));
}

}  // namespace

std::vector<int> parse_gpu_list(Flag flag, const topo::Machine& machine) {
  std::vector<int> chosen;
  for (size_t start = 0, end = 0; start <= flag.text.size(); start = end + 1) {
    end = std::min(flag.text.find(',', start), flag.text.size());
    const std::string_view range = flag.text.substr(start, end - start);
    const size_t dash = range.find('-');
    const int first = parse_gpu_number(flag, range.substr(0, dash));
    const int last = dash == std::string_view::npos ? first : parse_gpu_number(flag, range.substr(dash + 1));
    if (last < first)
      throw usage_error("{} has the range {}, which descends. Give {}-{}.", flag.name, range, last, first);
    for (int64_t index = first; index <= last; ++index) {
      const int node = node_of_gpu(flag, machine, index);
      if (std::count(chosen.begin(), chosen.end(), node) > 0) {
        throw usage_error("{} names GPU {} twice. Name each once.", flag.name, index);
      }
      chosen.push_back(node);
    }
  }
  return chosen;
}

std::string gpu_numbers(const topo::Machine& machine, const std::vector<int>& gpus) {
  std::vector<int> numbers = gpus;
  for (int& number : numbers) number = machine.nodes[number].gpu.index;
  std::sort(numbers.begin(), numbers.end());
  const std::string named = name_ranks(numbers);
  return named.substr(named.find(' ') + 1);
}

}  // namespace sennit::command
