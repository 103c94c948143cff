#include "runtime/cuda/launch.h"

#include <algorithm>
#include <cstring>

#include "kernels/host/float_environment.h"
#include "runtime/cuda/far_paths.h"
#include "runtime/cuda/roster.h"
#include "runtime/issue.h"

namespace sennit::gpu {
namespace {

template <class T>
void add_once(std::vector<T>& list, T item) {
  if (std::find(list.begin(), list.end(), item) == list.end()) list.push_back(item);
}

bool is_on(const Chain& chain, int device) { return chain.next->comm->attachment()->device == device; }

uint64_t longest_block(const Buffer& buffer, int ranks) {
  if (buffer.table == nullptr) return buffer.block(0).bytes;
  return std::max_element(buffer.table, buffer.table + ranks, [](Extent a, Extent b) { return a.bytes < b.bytes; })
      ->bytes;
}

// Of a Binding or a Work.
template <class Buffers>
uint64_t longest_block_in(const Buffers& buffers, int ranks) {
  return std::max(longest_block(buffers.input, ranks), longest_block(buffers.output, ranks));
}

// A thread for each vector of the longest chunk, as far as a block has them.
uint32_t movers_for(const Work& work, int ranks) {
  const uint64_t vectors = std::min<uint64_t>(longest_block_in(work, ranks), work.chunk_bytes) / kVectorBytes + 1;
  return std::min<uint64_t>(round_up(vectors, kWarpThreads), kMostMovers);
}

// For the only call of its rank in the launch.
std::optional<Kernel> small_kernel_for(const Call& call, const Work& work) {
  const Algorithm algorithm = call.comm->latest_algorithm;
  const bool is_one_shot = algorithm == Algorithm::kOneShot;
  if (call.shape.collective != Collective::kAllReduce || (work.op != Op::kSum && work.op != Op::kAvg) ||
      (!is_one_shot && algorithm != Algorithm::kTwoShot) || call.comm->size == 1 ||
      call.comm->size > SmallAllReduce::kMostRanks || work.packet_up_to == 0 ||
      work.input.block_bytes > uint64_t{work.chunk_bytes} * work.stripes) {
    return std::nullopt;
  }
  if (work.type == Type::kFloat32) return is_one_shot ? Kernel::kOneShotFloat32 : Kernel::kTwoShotFloat32;
  if (work.type == Type::kFloat16) return is_one_shot ? Kernel::kOneShotFloat16 : Kernel::kTwoShotFloat16;
  if (work.type == Type::kBfloat16) return is_one_shot ? Kernel::kOneShotBfloat16 : Kernel::kTwoShotBfloat16;
  return std::nullopt;
}

}  // namespace

void Launch::prepare(int device, std::span<const Chain> chains) {
  device_ = device;
  streams_.clear();
  for (const Chain& chain : chains) {
    if (!is_on(chain, device)) continue;
    for (const Call* call = chain.next; call != chain.end; ++call) {
      add_once(streams_, static_cast<Stream>(call->cuda_stream));
    }
  }
  const OnDevice on_device(device);
  stream_info_ = driver().describe(streams_[0]);
  for (size_t i = 1; i < streams_.size(); ++i) {
    if (driver().describe(streams_[i]).graph == stream_info_.graph) continue;
    fail(SENNIT_ERROR_INVALID_USAGE,
         "the group's streams on CUDA device {} are not all in the same capture. Capture all of them, or none.",
         device);
  }
}

void Launch::start(std::span<const Chain> chains) {
  members_.clear();
  works_.clear();
  calls_.clear();
  tables_.clear();
  seats_ = 0;
  for (const Chain& chain : chains) {
    if (is_on(chain, device_)) encode(chain);
  }
  if (works_.empty()) return;
  const OnDevice on_device(device_);
  const auto no_sweeps = hold_off_sweeps();
  if (!start_small_all_reduce()) start_executor();
}

void Launch::encode(const Chain& chain) {
  Attachment& attachment = *chain.next->comm->attachment();
  const size_t first = works_.size();
  uint32_t tasks = 0, seats = 0;
  for (const Call* call = chain.next; call != chain.end; ++call) {
    if (moves_nothing(call->shape)) continue;
    add_once(members_, &attachment);
    calls_.push_back(call);
    Work& work = works_.emplace_back(work_of(*call, attachment));
    work.tasks_before = std::exchange(tasks, tasks + work.tasks);
    seats = std::max<uint32_t>(seats, work.tasks);
  }
  for (Work& work : std::span(works_).subspan(first)) {
    work.chain_tasks = tasks;
    work.first_seat = seats_;
    work.end_seat = seats_ + seats;
  }
  seats_ += seats;
}

Work Launch::work_of(const Call& call, Attachment& attachment) {
  const CallShape& shape = call.shape;
  const bool is_transfer = is_point_to_point(shape.collective);
  const Agreed agreed = is_transfer ? attachment.agreed_with(shape.root) : attachment.agreed_with_all();
  const host::DefaultFloatEnvironment same_on_all_ranks;
  const Choice choice =
      is_transfer ? choose_for_transfer(shape, agreed, attachment.medium_to(shape.root)) : attachment.choose(shape);
  call.comm->latest_algorithm = choice.algorithm;
  const Programs::Entry& entry = attachment.programs().find(shape, choice.algorithm);
  Binding binding = call.binding;
  cut_arrays(shape, entry.program.blocks, binding);
  const Cut cut{entry.program.part_bytes(longest_block_in(binding, agreed.ranks)), entry.program.width,
                entry.widest_span * growth_in(choice.algorithm, shape.type)};
  const Striping striping = choose_striping(shape, choice, cut, agreed);
  const uint64_t number = is_transfer ? ++attachment.transfers : call.sequence;
  attachment.latest_tag = static_cast<Tag>(number << kTagNumberShift | static_cast<Tag>(shape.collective));
  attachment.latest_peer = is_transfer ? shape.root : -1;
  return {.state = attachment.state(),
          .input = binding.input,
          .output = binding.output,
          .signature = binding.signature,
          .scalar = binding.scalar,
          .packet_up_to = striping.packet_up_to,
          .program = entry.program,
          .tag = attachment.latest_tag,
          .chunk_bytes = striping.chunk_bytes,
          .first_seat = 0,
          .end_seat = 0,
          .tasks_before = 0,
          .chain_tasks = 0,
          .tasks = static_cast<uint16_t>(striping.used_stripes * entry.program.lane_count),
          .stripes = static_cast<uint8_t>(striping.stripes),
          .first_channel = static_cast<uint8_t>(is_transfer ? agreed.layout.collective_channels : 0),
          .chain = static_cast<uint8_t>(call.chain_number()),
          .divisor = static_cast<uint8_t>(binding.divisor),
          .element_bytes = static_cast<uint8_t>(size_of(binding.type)),
          .type = binding.type,
          .op = binding.op,
          .scalar_on_device = binding.scalar_on_device,
          .in_place = binding.in_place,
          .may_lend = striping.may_lend};
}

bool Launch::holds_all_ranks_of(const Attachment& member) const {
  const auto is_fellow = [&](const Attachment* other) { return other->segment == member.segment; };
  return std::count_if(members_.begin(), members_.end(), is_fellow) == member.size;
}

uint32_t Launch::most_blocks() const {
  uint32_t blocks = 0;
  for (const Attachment* member : members_) blocks += member->most_blocks(holds_all_ranks_of(*member));
  return std::min(blocks, members_[0]->resident_blocks());
}

// For one all-reduce of one communicator, on any of its ranks.
bool Launch::start_small_all_reduce() {
  if (works_.size() != members_.size()) return false;
  const Work& first = works_[0];
  const std::optional<Kernel> kernel = small_kernel_for(*calls_[0], first);
  if (!kernel || seats_ > most_blocks()) return false;
  SmallAllReduce small{.layout = members_[0]->layout,
                       .signature = first.signature,
                       .tag = first.tag,
                       .size = static_cast<uint32_t>(members_[0]->size),
                       .divisor = first.divisor,
                       .bytes = static_cast<uint32_t>(first.input.total_bytes),
                       .block_bytes = static_cast<uint32_t>(first.input.block_bytes),
                       .chunk_bytes = first.chunk_bytes,
                       .members = {}};
  for (size_t i = 0; i < works_.size(); ++i) {
    const Work& work = works_[i];
    if (members_[i]->segment != members_[0]->segment || work.signature != first.signature) return false;
    small.members[i] = {work.state, reinterpret_cast<uint64_t>(work.input.base),
                        reinterpret_cast<uint64_t>(work.output.base), static_cast<uint32_t>(members_[i]->rank)};
  }
  const uint32_t threads = kWarpThreads + movers_for(first, members_[0]->size);
  launch(*kernel, {first.tasks, static_cast<uint32_t>(works_.size()), threads, false}, &small);
  return true;
}

void Launch::append_table(Buffer& buffer, int ranks) {
  if (buffer.table == nullptr) return;
  const size_t offset = works_.size() * sizeof(Work) + tables_.size() * sizeof(Extent);
  tables_.insert(tables_.end(), buffer.table, buffer.table + ranks);
  buffer.table = reinterpret_cast<const Extent*>(offset);
}

void Launch::start_executor() {
  uint32_t movers = 0;
  for (size_t i = 0; i < works_.size(); ++i) {
    const int ranks = calls_[i]->comm->size;
    // A fan needs a warp for each peer.
    const uint32_t peers = is_point_to_point(calls_[i]->shape.collective) ? 1 : std::max(1, ranks - 1);
    movers = std::max(movers, std::min(kMostMovers, peers * movers_for(works_[i], ranks)));
    append_table(works_[i].input, ranks);
    append_table(works_[i].output, ranks);
  }
  const auto works = std::as_bytes(std::span(works_)), tables = std::as_bytes(std::span(tables_));
  list_.assign(works.begin(), works.end());
  list_.insert(list_.end(), tables.begin(), tables.end());

  WorkList list{.elsewhere = nullptr, .seats = seats_, .bytes = {}};
  LongLists& long_lists = members_[0]->long_lists;
  if (list_.size() <= sizeof list.bytes) {
    std::memcpy(list.bytes, list_.data(), list_.size());
  } else {
    list.elsewhere = long_lists.store(list_);
  }
  const uint32_t fewest = (seats_ + kMostSeatsInBlock - 1) / kMostSeatsInBlock;
  launch(Kernel::kExecutor, {std::max(fewest, std::min(seats_, most_blocks())), 1, 2 * kWarpThreads + movers, false},
         &list);
  if (list.elsewhere != nullptr) long_lists.hold(streams_[0], stream_info_);
}

void Launch::launch(Kernel kernel, Grid grid, const void* parameter) {
  Stream stream = streams_[0];
  const auto others = std::span(streams_).subspan(1);
  Order& joiner = members_[0]->order;
  // The blocks of different ranks wait for each other, so all must be resident at once.
  grid.cooperative = members_.size() > 1 && members_[0]->launches_cooperatively();
  for (Attachment* member : members_) {
    member->latest_blocks = (grid.x * grid.y + members_.size() - 1) / members_.size();
    if (member->spans_machines()) member->far_paths->wake_proxy();
    member->latest_was_small = kernel != Kernel::kExecutor;
    std::atomic<uint64_t>& sole_stream = member->cards[member->rank].sole_stream;
    const uint64_t before = sole_stream.load(std::memory_order_relaxed), now = stream_info_.id + 1;
    const bool is_sole = members_.size() == 1 && stream_info_.graph == nullptr && (before == 0 || before == now);
    sole_stream.store(is_sole ? now : Card::kManyStreams, std::memory_order_relaxed);
  }
  const Target target{stream, stream_info_};
  const Attachment& first = *members_[0];
  const bool is_joint = first.is_joinable() && std::ssize(members_) == first.size && holds_all_ranks_of(first);
  for (Stream other : others) joiner.chain(other, stream);
  for (Attachment* member : members_) member->order.before(target);
  driver().launch(kernel, grid, parameter, stream);
  for (Attachment* member : members_) member->order.after(target, is_joint, !is_joint || member == &first);
  for (Stream other : others) joiner.chain(stream, other);
}

}  // namespace sennit::gpu
