#include "support/call.h"

#include <algorithm>
#include <sstream>

#include "reference/reference.h"

namespace sennit::test {
namespace {

constexpr const char* kNames[] = {"all_reduce",     "reduce",           "broadcast",    "all_gather",
                                  "reduce_scatter", "all_to_all",       "gather",       "scatter",
                                  "all_gather_v",   "reduce_scatter_v", "all_to_all_v", "gather_v",
                                  "scatter_v",      "barrier",          "exchange",     "relay"};
static_assert(std::size(kNames) == std::size(kCollectives));

RankSet random_ranks(Random& random) {
  const RankSet choices[] = {kNoRank, kEveryRank, random.next()};
  return random.pick(choices);
}

}  // namespace

bool reduces(Collective collective) { return std::ranges::count(kReductions, collective) > 0; }

bool is_uneven(Collective collective) {
  return (collective >= kAllGatherV && collective <= kScatterV) || collective == kExchange;
}

bool accepts(sennit_datatype type, sennit_op op) {
  return !reference::is_float(type) || std::ranges::count(kFloatOps, op) > 0;
}

Call random_call(Random& random, Collective collective, size_t bytes, int ranks) {
  Call call = {.collective = collective, .type = random.pick(kTypes)};
  const size_t element = reference::size_of(call.type);
  call.count = (bytes + element - 1) / element;
  call.op = reference::is_float(call.type) ? random.pick(kFloatOps) : random.pick(kOps);
  call.root = random.index(ranks);
  call.in_place = random_ranks(random);
  call.registered_input = random_ranks(random);
  call.registered_output = random.one_in(4) ? random_ranks(random) : call.registered_input;
  call.seed = random.next();
  return call;
}

std::string describe(const Call& call) {
  std::ostringstream text;
  text << kNames[call.collective] << " {count " << call.count << ", type " << call.type << ", op " << call.op
       << ", root " << call.root << ", values " << static_cast<int>(call.values) << std::hex << std::showbase
       << ", in_place " << call.in_place << ", registered_input " << call.registered_input << ", registered_output "
       << call.registered_output << ", seed " << call.seed << "}";
  return text.str();
}

}  // namespace sennit::test
