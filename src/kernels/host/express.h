// The fast path for small calls: a one-shot plan whose messages are single chunks of one length, none of them lent.
//
// It sends the same messages and does the same arithmetic as the executor, so ranks may mix the two. At anything out of
// the ordinary it stops before the Move concerned, and the executor takes over from there.
#pragma once

#include "base/wait.h"
#include "kernels/host/arithmetic.h"
#include "kernels/host/float_environment.h"
#include "protocol/binding.h"
#include "protocol/plan.h"

namespace sennit::host {

template <Protocol kProtocol, bool kReduces>
class Express {
 public:
  [[gnu::always_inline]] Express(const Kernels& kernels, const Binding& binding, size_t bytes, uint32_t polls)
      : kernels_(kernels),
        binding_(binding),
        bytes_(bytes),
        signature_(binding.signature + bytes),
        cells_(kIsPacket ? Link::cells_for(bytes) : 1),
        polls_(polls) {}

  // Returns the first Move not done, or null.
  [[gnu::always_inline]] const BoundMove* run(Plan& plan) const {
    for (const BoundMove& move : plan.lanes[0].moves) {
      // A one-shot Move folds what it receives, or copies what it receives, or sends its input.
      const bool done = kReduces && move.folds              ? fold(move, plan)
                        : move.local_source == Space::kLink ? receive(move)
                                                            : send(move);
      if (!done) [[unlikely]]
        return &move;
    }
    return nullptr;
  }

 private:
  static constexpr bool kIsPacket = kProtocol == Protocol::kPacket;

  const std::byte* input(const BoundMove& move) const {
    return binding_.input.base + move.block * binding_.input.stride;
  }
  std::byte* output(const BoundMove& move) const { return binding_.output.base + move.block * binding_.output.stride; }

  [[gnu::always_inline]] bool await(const Link& link) const {
    return spin_until(polls_, [&] { return link.has_arrived(cells_); }) && link.signature_excess(signature_) == 0;
  }
  [[gnu::always_inline]] const std::byte* open(Link& link) const {
    return kIsPacket ? link.packet(bytes_) : link.open_slot();
  }

  [[gnu::always_inline]] bool send(const BoundMove& move) const {
    for (const BoundLink& to : move.sends) {
      if (!to.link->has_cells(cells_) || (!kIsPacket && !to.link->has_reserved_slot(bytes_))) return false;
    }
    const std::byte* source = input(move);
    const bool keeps_copy = move.writes_output && output(move) != source;
    for (const BoundLink& to : move.sends) {
      if constexpr (kIsPacket) {
        to.link->send_packet(signature_, source, bytes_);
      } else {
        const uint8_t slot = to.link->take_slot();
        copy(to.link->slot(slot), source);
        to.link->send_slot(signature_, slot);
      }
    }
    if (keeps_copy) copy(output(move), source);
    return true;
  }

  [[gnu::always_inline]] bool receive(const BoundMove& move) const {
    Link& link = *move.receives[0].link;
    if (!await(link)) return false;
    if constexpr (kIsPacket) {
      link.unpack(output(move), bytes_);
    } else {
      copy(output(move), link.open_slot());
    }
    link.consume(cells_, !kIsPacket);
    return true;
  }

  // Whatever needs no peer comes before the waiting, which hides its cost.
  [[gnu::always_inline]] bool fold(const BoundMove& move, Plan& plan) const {
    const DefaultFloatEnvironment environment;
    const Kernel kernel = kernels_.fold[static_cast<int>(binding_.type)][static_cast<int>(binding_.op)];
    std::byte* const destination = output(move);
    const std::byte** const sources = plan.sources.data();
    const Operands operands{sources, &destination, move.source_count, 1, bytes_, binding_.divisor};
    sources[move.local_place] = input(move);
    for (const BoundLink& from : move.receives) {
      if (!await(*from.link)) return false;
    }
    for (const BoundLink& from : move.receives) sources[from.place] = open(*from.link);
    kernel(operands);
    for (const BoundLink& from : move.receives) from.link->consume(cells_, !kIsPacket);
    return true;
  }

  [[gnu::always_inline]] void copy(std::byte* to, const std::byte* from) const {
    if (kIsPacket && bytes_ <= kCellBytes) return copy_within_cell(to, from, bytes_);
    kernels_.copy({&from, &to, 1, 1, bytes_});
  }

  const Kernels& kernels_;
  const Binding& binding_;
  const size_t bytes_;
  const uint64_t signature_;
  const uint32_t cells_;
  const uint32_t polls_;
};

}  // namespace sennit::host
