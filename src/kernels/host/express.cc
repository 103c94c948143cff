#include "kernels/host/express.h"

#include "base/wait.h"
#include "kernels/host/float_environment.h"

namespace sennit::host {
namespace {

template <Carrier carrier>
class Express {
 public:
  explicit Express(const SmallCall& call) : call_(call) {}

  // A one-shot Move folds what it receives, or copies what it receives, or sends its input.
  bool run(const BoundMove& move, Plan& plan) const {
    if (move.folds) return fold(move, plan);
    return move.local_source == Space::kLink ? receive(move) : send(move);
  }

 private:
  static constexpr bool kUsesSlot = carrier == Carrier::kSlot;

  size_t bytes() const {
    if (carrier == Carrier::kOneCell && call_.bytes > kCellBytes) __builtin_unreachable();
    return call_.bytes;
  }
  uint32_t cells() const { return carrier == Carrier::kCells ? Link::cells_for(bytes()) : 1; }
  const std::byte* input(const BoundMove& move) const { return call_.input + move.block * call_.input_stride; }
  std::byte* output(const BoundMove& move) const { return call_.output + move.block * call_.output_stride; }

  bool await(const Link& link) const {
    return spin_until(call_.polls, [&] { return link.has_arrived(cells()); }) &&
           link.signature_excess(call_.signature) == 0;
  }

  bool send(const BoundMove& move) const {
    for (const BoundLink& to : move.sends) {
      if (!to.link->has_cells(cells()) || (kUsesSlot && !to.link->has_reserved_slot(bytes()))) return false;
    }
    const std::byte* source = input(move);
    for (const BoundLink& to : move.sends) {
      if constexpr (kUsesSlot) {
        const uint8_t slot = to.link->take_slot();
        copy(to.link->slot(slot), source);
        to.link->send_slot(call_.signature, slot);
      } else {
        to.link->send_packet(call_.signature, source, bytes());
      }
    }
    if (move.writes_output && output(move) != source) copy(output(move), source);
    return true;
  }

  bool receive(const BoundMove& move) const {
    Link& link = *move.receives[0].link;
    if (!await(link)) return false;
    if constexpr (kUsesSlot) {
      copy(output(move), link.open_slot());
    } else {
      link.unpack(output(move), bytes());
    }
    link.consume(cells(), kUsesSlot);
    return true;
  }

  // Whatever needs no peer comes before the waiting, which hides its cost.
  bool fold(const BoundMove& move, Plan& plan) const {
    const DefaultFloatEnvironment environment;
    std::byte* const destination = output(move);
    const std::byte** const sources = plan.sources.data();
    const Operands operands{sources, &destination, move.source_count, 1, bytes(), call_.divisor};
    sources[move.local_place] = input(move);
    for (const BoundLink& from : move.receives) {
      if (!await(*from.link)) return false;
    }
    for (const BoundLink& from : move.receives) {
      sources[from.place] = kUsesSlot ? from.link->open_slot() : from.link->packet(bytes());
    }
    call_.fold(operands);
    for (const BoundLink& from : move.receives) from.link->consume(cells(), kUsesSlot);
    return true;
  }

  void copy(std::byte* to, const std::byte* from) const {
    if constexpr (carrier == Carrier::kOneCell) {
      copy_within_cell(to, from, bytes());
    } else {
      call_.copy({&from, &to, 1, 1, bytes()});
    }
  }

  const SmallCall& call_;
};

}  // namespace

template <Carrier carrier>
[[gnu::flatten]] const BoundMove* run_express(Plan& plan, const SmallCall& call) {
  for (const BoundMove& move : plan.lanes[0].moves) {
    if (!Express<carrier>(call).run(move, plan)) [[unlikely]]
      return &move;
  }
  return nullptr;
}

template const BoundMove* run_express<Carrier::kOneCell>(Plan&, const SmallCall&);
template const BoundMove* run_express<Carrier::kCells>(Plan&, const SmallCall&);
template const BoundMove* run_express<Carrier::kSlot>(Plan&, const SmallCall&);

}  // namespace sennit::host
