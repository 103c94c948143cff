#include "bench/collective.h"

#include <cctype>
#include <string>

namespace sennit::command {
namespace {

double whole(double /*ranks*/) { return 1; }
double all_but_own_block(double ranks) { return (ranks - 1) / ranks; }
double all_but_own_block_twice(double ranks) { return 2 * all_but_own_block(ranks); }

sennit_status pass_to_next_rank(const Call& c) {
  if (const sennit_status status = sennit_group_start()) return status;
  sennit_status status = sennit_send(c.input, c.count, c.type, (c.rank + 1) % c.ranks, c.comm, c.stream);
  if (!status) status = sennit_recv(c.output, c.count, c.type, (c.rank + c.ranks - 1) % c.ranks, c.comm, c.stream);
  const sennit_status end = sennit_group_end();
  return status ? status : end;
}

using enum Shape;
using enum Origin;

constexpr Collective kCollectives[] = {
    {"all_reduce", kBlock, kBlock, kAllRanks, true, all_but_own_block_twice,
     [](const Call& c) { return sennit_all_reduce(c.input, c.output, c.count, c.type, c.op, c.comm, c.stream); }},
    {"all_gather", kBlock, kBlockPerRank, kRankOfBlock, true, all_but_own_block,
     [](const Call& c) { return sennit_all_gather(c.input, c.output, c.count, c.type, c.comm, c.stream); }},
    {"reduce_scatter", kBlockPerRank, kBlock, kAllRanks, true, all_but_own_block,
     [](const Call& c) { return sennit_reduce_scatter(c.input, c.output, c.count, c.type, c.op, c.comm, c.stream); }},
    {"broadcast", kBlockOnRoot, kBlock, kRoot, true, whole,
     [](const Call& c) { return sennit_broadcast(c.input, c.output, c.count, c.type, c.root, c.comm, c.stream); }},
    {"reduce", kBlock, kBlockOnRoot, kAllRanks, true, whole,
     [](const Call& c) { return sennit_reduce(c.input, c.output, c.count, c.type, c.op, c.root, c.comm, c.stream); }},
    {"all_to_all", kBlockPerRank, kBlockPerRank, kRankOfBlock, true, all_but_own_block,
     [](const Call& c) { return sennit_all_to_all(c.input, c.output, c.count, c.type, c.comm, c.stream); }},
    {"gather", kBlock, kBlockPerRankOnRoot, kRankOfBlock, true, all_but_own_block,
     [](const Call& c) { return sennit_gather(c.input, c.output, c.count, c.type, c.root, c.comm, c.stream); }},
    {"scatter", kBlockPerRankOnRoot, kBlock, kRoot, true, all_but_own_block,
     [](const Call& c) { return sennit_scatter(c.input, c.output, c.count, c.type, c.root, c.comm, c.stream); }},
    {"send_recv", kBlock, kBlock, kPreviousRank, false, whole, pass_to_next_rank},
    {"barrier", kNothing, kNothing, kAllRanks, false, whole,
     [](const Call& c) { return sennit_barrier(c.comm, c.stream); }},
};

// "AllReduce", "all-reduce" and "all_reduce_perf" all become "allreduce".
std::string simplified(std::string_view name) {
  if (name.ends_with("_perf")) name.remove_suffix(5);
  std::string letters;
  for (const unsigned char c : name) {
    if (c != '_' && c != '-') letters += static_cast<char>(std::tolower(c));
  }
  return letters;
}

}  // namespace

std::span<const Collective> collectives() { return kCollectives; }

const Collective* find_collective(std::string_view name) {
  for (const Collective& collective : kCollectives) {
    if (simplified(collective.name) == simplified(name)) return &collective;
  }
  return nullptr;
}

}  // namespace sennit::command
