#include "gpusim/machine/execute/block.h"

#include <map>

#include "gpusim/machine/execute/grid.h"

namespace gpusim {
namespace {

constexpr unsigned kMostBranchesInTurn = 96;
constexpr size_t kParametersToPin = 16;

std::byte* reserve(std::vector<Chunk>& memory, size_t bytes, int garbage) {
  Chunk filler;
  std::memset(filler.bytes, garbage, sizeof filler);
  if (const size_t chunks = bytes / sizeof(Chunk) + 1; memory.size() < chunks) memory.resize(chunks, filler);
  return memory.data()->bytes;
}

}  // namespace

void Block::start(Grid& grid, uint64_t number, Cache::Habits& habits) {
  grid_ = &grid;
  habits_ = &habits;
  const Dim size = grid.launch.grid;
  position_ = {static_cast<uint32_t>(number % size.x), static_cast<uint32_t>(number / size.x % size.y),
               static_cast<uint32_t>(number / size.x / size.y)};
  warp_count_ = live_warps_ = (grid.block_threads + kLanes - 1) / kLanes;
  clocks.sync_block();
  cache.begin(grid.domain, habits, grid.model == Model::kStrict);
  if (grid.is_audited) audit.begin(grid.launch, number);
  for (Barrier& barrier : barriers_) {
    barrier.arrived = barrier.waiting = 0;
    barrier.tally = {};
  }

  std::memset(reserve(shared, grid.shared_bytes, 0), grid.garbage, grid.shared_bytes);
  shared_history.resize(std::max(shared_history.size(), grid.shared_bytes / kSharedWordBytes + 1));
  const size_t warp_locals = kLanes * grid.local_stride;
  std::byte* const locals = reserve(local_, warp_count_ * warp_locals, 0);
  std::memset(locals, grid.garbage, grid.block_threads * grid.local_stride);
  const size_t warp_registers = grid.program.register_bytes;
  std::byte* const registers = reserve(registers_, warp_count_ * warp_registers, grid.garbage);
  for (unsigned i = 0; i < warp_count_; ++i) {
    warps_[i].start(*this, i, registers + i * warp_registers, locals + i * warp_locals);
  }
}

void Block::take_turn() {
  Random& random = grid_->random;
  cache.finish_tearing();
  // An odd step visits all of a power of two.
  const unsigned span = std::bit_ceil(warp_count_), step = random.below(span) | 1;
  for (unsigned left = span, i = random.below(span); left != 0; --left, i = (i + step) % span) {
    if (i < warp_count_ && warps_[i].can_run()) warps_[i].take_turn(1 + random.below(kMostBranchesInTurn));
  }
  const auto can_run = [](const Warp& warp) { return warp.can_run(); };
  if (!has_ended() && std::none_of(warps_.begin(), warps_.begin() + warp_count_, can_run)) {
    throw Fault{Fault::kDeadlock,
                "Every thread waits at a barrier that the others will never reach.\n" + describe_waits()};
  }
}

void Block::arrive(Warp& warp, const Arrival& arrival, Waker wake) {
  if (arrival.barrier >= kBarriers || arrival.threads % kLanes != 0) {
    throw Violation{Fault::kIllegalInstruction, 0, "barriers are numbered 0 to 15, and count whole warps."};
  }
  Barrier& barrier = barriers_[arrival.barrier];
  if (barrier.arrived != 0 && barrier.threads != arrival.threads) {
    throw Violation{Fault::kIllegalInstruction, 0, "warps disagree on how many threads the barrier awaits."};
  }
  barrier.threads = arrival.threads;
  barrier.arrived |= 1U << warp.index;
  barrier.tally.threads += std::popcount(warp.alive);
  barrier.tally.votes += arrival.votes;
  if (arrival.threads != 0) clocks.publish(warp.index, barrier.knowledge);
  if (arrival.waits) {
    barrier.waiting |= 1U << warp.index;
    warp.at_barrier = warp.alive;
    wakers_[warp.index] = wake;
  }
  open_if_complete(barrier);
}

void Block::open_if_complete(Barrier& barrier) {
  const unsigned awaited = barrier.threads != 0 ? barrier.threads / kLanes : live_warps_;
  if (barrier.arrived == 0 || static_cast<unsigned>(std::popcount(barrier.arrived)) < awaited) return;
  if (barrier.threads == 0) clocks.sync_block();
  for_lanes(barrier.waiting, [&](unsigned warp) {
    if (barrier.threads != 0) clocks.learn(warp, barrier.knowledge);
    if (wakers_[warp] != nullptr) wakers_[warp](warps_[warp], barrier.tally);
    warps_[warp].at_barrier = 0;
  });
  barrier.arrived = barrier.waiting = 0;
  barrier.tally = {};
  grid_->pace.note_activity();
}

void Block::note_exit() {
  --live_warps_;
  grid_->pace.note_progress();
  for (Barrier& barrier : barriers_) open_if_complete(barrier);
}

void Block::prepare_for_first_poll(uint64_t polled_address) {
  const auto pin = [&](uint64_t address) {
    // Small numbers are not addresses.
    const Region* const region = address >> 16 != 0 ? grid_->regions.find(address) : nullptr;
    if (region != nullptr) cache.pin(*region, address);
    return region != nullptr;
  };
  const std::span<const std::byte> parameters = grid_->launch.parameters;
  for (size_t i = 0; i < std::min(kParametersToPin, parameters.size() / sizeof(uint64_t)); ++i) {
    uint64_t word = 0;
    std::memcpy(&word, &parameters[i * sizeof word], sizeof word);
    pin(word);
  }
  pin(polled_address);
  for (uint64_t& address : *habits_) {
    if (!pin(address)) address = 0;
  }
}

std::string Block::name() const {
  return "kernel " + std::string(grid_->program.name) + ", block (" + std::to_string(position_.x) + "," +
         std::to_string(position_.y) + "," + std::to_string(position_.z) + ")";
}

std::string Block::describe_waits() const {
  std::map<std::pair<uint32_t, bool>, std::vector<unsigned>> threads_at;
  for (unsigned i = 0; i < warp_count_; ++i) {
    const Warp& warp = warps_[i];
    for_lanes(warp.alive, [&](unsigned lane) {
      const bool waits = ((warp.meeting | warp.at_barrier) >> lane & 1) != 0;
      threads_at[{warp.pcs[lane] - waits, waits}].push_back(i * kLanes + lane);
    });
  }
  std::string report = name() + ":\n";
  for (const auto& [where, threads] : threads_at) {
    report += "  " + std::to_string(threads.size()) + " threads from " + std::to_string(threads.front()) + " to " +
              std::to_string(threads.back()) + (where.second ? " wait at " : " spin at ") +
              grid_->program.describe(where.first) + "\n";
  }
  return report;
}

}  // namespace gpusim
