// Chooses how a communicator's CUDA collectives run: as the settings force, else as a tuning table says, else as the
// model predicts to be quickest. Ranks with equal inputs choose alike, whatever they have called before.
#pragma once

#include <array>

#include "collectives/gpu_model.h"
#include "collectives/reproducible.h"

namespace sennit::gpu {

class Selector {
 public:
  // With `round_once`, 8- and 16-bit floats keep to the algorithms that do. With `reproducible`, so does
  // every call that depends on the order, whatever is forced.
  Selector(const Agreed& agreed, topo::Capacity capacity, Tuning tuning, bool round_once, bool reproducible = false);

  // For choose_striping(). It allocates nothing, and remembers its recent answers, so one thread at a time.
  Choice choose(const CallShape& shape);

  // The quickest chunk and channels where `wish` leaves them open. Empty as for predict().
  std::optional<Prediction> refine(const CallShape& shape, const Choice& wish) const;
  // Packets, and then what serves where they do not.
  std::array<Protocol, 2> protocols_for(Algorithm algorithm) const;
  // Whether the algorithm may be chosen unless it is forced.
  bool allows(const CallShape& shape, Algorithm algorithm) const;
  // How many times as long a large call takes for keeping to the algorithms that round once. Empty if not twice.
  std::optional<double> price_of_rounding_once(const CallShape& shape) const;

  const Agreed& agreed() const { return agreed_; }
  const topo::Capacity& capacity() const { return capacity_; }

 private:
  bool must_keep_order(const CallShape& shape) const { return keeps_order_ && depends_on_order(shape); }
  Choice decide(const CallShape& shape, const Choice* row) const;

  struct Answer {
    uint64_t kind = UINT64_MAX;
    uint64_t bytes = 0;
    const Choice* row = nullptr;
    Choice choice;
  };

  Agreed agreed_;
  topo::Capacity capacity_;
  Tuning tuning_;
  bool round_once_;
  bool keeps_order_;
  std::array<std::array<Answer, 4>, 32> answers_;  // by a hash of the call, the latest first
};

}  // namespace sennit::gpu
