#include "gpusim/machine/execute/grid.h"

#include <numeric>
#include <thread>

namespace gpusim {
namespace {

constexpr size_t kMostEndedBlocks = 16;
constexpr size_t kMostBlocksWithoutPlaces = 64;
constexpr size_t kBlocksInReport = 8;
constexpr std::chrono::milliseconds kAgeInterval{250};
constexpr std::chrono::microseconds kFirstLinger{12'000}, kLaterLinger{1'500};
constexpr uint32_t kLongLingers = 3, kLaunchesPerLaterLinger = 32;

// What a stream's thread keeps between launches.
struct Workspace {
  std::vector<std::unique_ptr<Block>> spare_blocks;
  std::array<Cache::Habits, 32> habits{};  // by block number
};
thread_local Workspace workspace;

}  // namespace

Grid::Grid(const Program& decoded, const Launch& request, const Settings& settings,
           std::atomic<uint32_t>& exposed_launches)
    : program(decoded),
      launch(request),
      model(settings.model),
      is_audited(settings.audits && !decoded.ordering_sites.empty()),
      random(request.seed),
      garbage(static_cast<int>(0x81 + random.below(0x7e))),
      block_threads(request.block.x * request.block.y * request.block.z),
      shared_bytes(request.dynamic_shared_bytes != 0 ? decoded.dynamic_shared_offset + request.dynamic_shared_bytes
                                                     : decoded.static_shared_bytes),
      local_stride(round_up(decoded.local_bytes, kMostAccessBytes)),
      domain(Domain::of(request.scope_id)),
      regions(request.memory),
      settings_(settings),
      exposed_launches_(exposed_launches),
      block_count_(uint64_t{request.grid.x} * request.grid.y * request.grid.z) {
  domain.enter();
  if (is_audited) Audit::begin_grid(request);
  next_block_ = random.next() % block_count_;
  block_step_ = random.next() % block_count_;
  while (std::gcd(block_step_, block_count_) != 1) ++block_step_;
}

Grid::~Grid() {
  if (launch.free_places != nullptr) *launch.free_places += static_cast<int>(resident_.size());
  for (std::unique_ptr<Block>& block : ended_) dissolve(std::move(block));
  for (std::unique_ptr<Block>& block : resident_) dissolve(std::move(block));
  if (answers_for_domain_) domain.settle_all();
  domain.leave();
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

bool Grid::take_places(int count) {
  if (launch.free_places == nullptr) return launch.cooperative || resident_.size() < kMostBlocksWithoutPlaces;
  for (int free = *launch.free_places; free >= count;) {
    if (launch.free_places->compare_exchange_weak(free, free - count)) return true;
  }
  return false;
}

void Grid::admit() {
  const int together = launch.cooperative ? static_cast<int>(std::min<uint64_t>(block_count_, 1 << 30)) : 1;
  while (admitted_ < block_count_ && take_places(together)) {
    for (int i = 0; i < together; ++i, ++admitted_) {
      Blocks& spare = workspace.spare_blocks;
      if (spare.empty()) spare.push_back(std::make_unique<Block>());
      resident_.push_back(std::move(spare.back()));
      spare.pop_back();
      resident_.back()->start(*this, next_block_, workspace.habits[next_block_ % workspace.habits.size()]);
      next_block_ = (next_block_ + block_step_) % block_count_;
    }
    pace.note_progress();
  }
}

void Grid::dissolve(std::unique_ptr<Block> block) {
  answers_for_domain_ |= block->cache.answers_for_domain();
  block->cache.end();
  if (is_audited) block->audit.end();
  if (!block->is_worn_out()) workspace.spare_blocks.push_back(std::move(block));
}

void Grid::check_loads(Block& block) {
  try {
    block.cache.check_loads();
  } catch (const Violation& violation) {
    throw Fault{violation.kind, block.name() + ": " + violation.text};
  }
}

void Grid::retire(std::unique_ptr<Block> block) {
  if (launch.free_places != nullptr) ++*launch.free_places;
  if (!block->cache.is_exposed()) return dissolve(std::move(block));
  ended_.push_back(std::move(block));
  if (ended_.size() <= kMostEndedBlocks) return;
  dissolve(std::move(ended_.front()));
  ended_.erase(ended_.begin());
}

void Grid::run_round() {
  for (const std::unique_ptr<Block>& block : ended_) block->cache.finish_tearing();
  for (size_t i = resident_.size(); i > 1; --i) std::swap(resident_[i - 1], resident_[random.below(i)]);
  for (size_t i = resident_.size(); i-- > 0;) {
    resident_[i]->take_turn();
    if (!resident_[i]->has_ended()) continue;
    std::unique_ptr<Block> block = std::move(resident_[i]);
    resident_.erase(resident_.begin() + static_cast<ptrdiff_t>(i));
    retire(std::move(block));
  }
}

void Grid::age() {
  for (const Blocks* blocks : {&resident_, &ended_}) {
    for (const std::unique_ptr<Block>& block : *blocks) {
      check_loads(*block);
      if (model == Model::kWeak) block->cache.age(random);
    }
  }
  if (model == Model::kWeak) domain.settle_all();
}

// The end of a grid releases everything, microseconds after its last flag. To give a peer time to see the flag first, a
// kernel's first launches wait, and a few of the later ones.
void Grid::linger() {
  if (ended_.empty()) return;
  const uint32_t nth = ++exposed_launches_;
  if (nth <= kLongLingers) {
    std::this_thread::sleep_for(kFirstLinger / (nth * nth));
  } else if (model == Model::kStrict || random.below(kLaunchesPerLaterLinger) == 0) {
    std::this_thread::sleep_for(kLaterLinger);
  }
  for (const std::unique_ptr<Block>& block : ended_) check_loads(*block);
}

void Grid::report_deadlock() const {
  std::string report = "kernel " + std::string(program.name) + ": " + std::to_string(block_count_ - admitted_) +
                       " of " + std::to_string(block_count_) +
                       " blocks cannot become resident, because the blocks that are only wait. Launch no more blocks "
                       "than fit at once, or raise GPUSIM_DEADLOCK_SECONDS if they wait for another process.\n";
  for (size_t i = 0; i < std::min(resident_.size(), kBlocksInReport); ++i) report += resident_[i]->describe_waits();
  throw Fault{Fault::kDeadlock, report};
}

void Grid::run() {
  Clock::time_point next_ageing = Clock::now() + kAgeInterval;
  while (launch.stop == nullptr || !*launch.stop) {
    admit();
    run_round();
    if (resident_.empty() && admitted_ == block_count_) return linger();
    const Clock::time_point now = Clock::now();
    const bool is_waiting = pace.end_round(now, resident_.size() * ((block_threads + kLanes - 1) / kLanes));
    if (is_waiting && admitted_ < block_count_ && pace.standstill(now) > settings_.deadlock_time) report_deadlock();
    if (now < next_ageing) continue;
    age();
    next_ageing = now + kAgeInterval;
  }
}

}  // namespace gpusim
