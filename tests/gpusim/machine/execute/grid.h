#pragma once

#include <memory>

#include "gpusim/machine/execute/block.h"
#include "gpusim/machine/execute/pace.h"
#include "gpusim/machine/settings.h"

namespace gpusim {

// One launch, run on the calling thread.
class Grid {
 public:
  // `exposed_launches` counts this kernel's launches that ended with something unreleased behind a flag.
  Grid(const Program& decoded, const Launch& request, const Settings& settings,
       std::atomic<uint32_t>& exposed_launches);
  ~Grid();
  Grid(const Grid&) = delete;
  Grid& operator=(const Grid&) = delete;

  // Throws Fault.
  void run();

  const Program& program;
  const Launch& launch;
  const Model model;
  const bool is_audited;  // never a kernel without flags or barriers, which only the host can order
  Random random;
  const int garbage;  // the byte that memory starts as
  const unsigned block_threads;
  const size_t shared_bytes;
  const size_t local_stride;
  Domain& domain;
  Regions regions;
  Pace pace;

 private:
  using Blocks = std::vector<std::unique_ptr<Block>>;

  bool take_places(int count);
  void admit();
  void run_round();
  void retire(std::unique_ptr<Block> block);
  void dissolve(std::unique_ptr<Block> block);
  void check_loads(Block& block);
  void age();
  void linger();
  [[noreturn]] void report_deadlock() const;

  const Settings& settings_;
  std::atomic<uint32_t>& exposed_launches_;
  const uint64_t block_count_;
  uint64_t admitted_ = 0;
  uint64_t next_block_ = 0, block_step_ = 1;
  bool answers_for_domain_ = false;
  Blocks resident_;
  Blocks ended_;  // whose stores are still on their way
};

}  // namespace gpusim
