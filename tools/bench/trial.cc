#include "bench/trial.h"

#include <algorithm>
#include <cstring>

namespace sennit::command {
namespace {

// Where a round's data starts in the pattern.
size_t first_position(size_t round) { return round % Pattern::kPeriod * 1009; }

// Lays `bytes` of the endlessly repeated period, from element `position` on, over a buffer from `offset` on.
template <typename Visit>
void for_each_piece(const Pattern::Period& period, size_t position, size_t offset, size_t bytes, Visit visit) {
  size_t start = position % Pattern::kPeriod * (period.size() / Pattern::kPeriod);
  for (size_t done = 0; done < bytes; start = 0) {
    const std::span<const std::byte> piece(&period[start], std::min(period.size() - start, bytes - done));
    visit(offset + done, piece);
    done += piece.size();
  }
}

size_t count_differences(std::span<const std::byte> actual, std::span<const std::byte> expected, size_t element_bytes) {
  if (std::memcmp(actual.data(), expected.data(), expected.size()) == 0) return 0;
  size_t differences = 0;
  for (size_t at = 0; at < expected.size(); at += element_bytes) {
    differences += std::memcmp(&actual[at], &expected[at], element_bytes) != 0;
  }
  return differences;
}

}  // namespace

Workload::Workload(const Member& member, const Case& row)
    : type(row.type.value_or(Type::kUint8)),
      op(row.op),
      pattern(type, op, member.ranks),
      own_input(pattern.input(member.rank)),
      reduction(op ? pattern.reduction() : Pattern::Period()),
      comm_(member.comm) {
  if (op == Op::kPremulSum) {
    const uint64_t scalar = pattern.scalar(member.rank);
    require(
        sennit_op_create_premul_sum(&handle, &scalar, static_cast<sennit_datatype>(type), SENNIT_SCALAR_HOST, comm_));
  } else if (op) {
    handle = static_cast<sennit_op>(*op);
  }
}

Workload::~Workload() {
  if (op == Op::kPremulSum) sennit_op_destroy(handle, comm_);
}

Trial::Trial(const Member& member, const Collective& collective, const Case& row, const Workload& workload,
             Buffer& input, Buffer& output)
    : collective_(collective),
      workload_(workload),
      call_{.input = nullptr,
            .output = nullptr,
            .count = row.count,
            .type = static_cast<sennit_datatype>(workload.type),
            .op = workload.handle,
            .root = row.root.value_or(0),
            .rank = member.rank,
            .ranks = member.ranks,
            .comm = member.comm,
            .stream = member.stream()},
      input_(locate(collective.input, collective.output, input, &input == &output)),
      output_(locate(collective.output, collective.input, output, &input == &output)) {
  if (input_.blocks > 0) call_.input = input.address(input_.offset);
  if (output_.blocks > 0) call_.output = output.address(output_.offset);
}

Trial::Region Trial::locate(Shape shape, Shape other, Buffer& buffer, bool in_place) const {
  if (shape == Shape::kNothing || (is_on_root(shape) && call_.rank != call_.root)) return {buffer, 0, 0};
  if (is_per_rank(shape)) return {buffer, 0, static_cast<size_t>(call_.ranks)};
  return {buffer, in_place && is_per_rank(other) ? call_.rank * block_bytes() : 0, 1};
}

Pattern::Period Trial::expected_period(size_t block) const {
  switch (collective_.origin) {
    case Origin::kRankOfBlock:
      return workload_.pattern.input(static_cast<int>(block));
    case Origin::kRoot:
      return workload_.pattern.input(call_.root);
    case Origin::kPreviousRank:
      return workload_.pattern.input((call_.rank + call_.ranks - 1) % call_.ranks);
    case Origin::kAllRanks:
      break;
  }
  return workload_.reduction;
}

void Trial::write_input(size_t round) {
  for_each_piece(workload_.own_input, first_position(round), input_.offset, input_.blocks * block_bytes(),
                 [&](size_t offset, auto piece) { input_.buffer.write(offset, piece); });
  input_.buffer.upload(input_.offset, input_.blocks * block_bytes());
}

template <typename Visit>
void Trial::for_each_output_piece(size_t round, size_t block, const Pattern::Period& period, Visit visit) const {
  const size_t position = first_position(round) + (is_per_rank(collective_.input) ? call_.rank * call_.count : 0);
  for_each_piece(period, position, output_.offset + block * block_bytes(), block_bytes(), visit);
}

void Trial::prepare_check(size_t round) {
  for (size_t block = 0; block < output_.blocks; ++block) {
    Pattern::Period poison = expected_period(block);
    for (std::byte& byte : poison) byte = ~byte;
    for_each_output_piece(round, block, poison,
                          [&](size_t offset, auto piece) { output_.buffer.write(offset, piece); });
  }
  output_.buffer.upload(output_.offset, output_.blocks * block_bytes());
  write_input(round);
}

size_t Trial::count_wrong(size_t round) {
  output_.buffer.download(output_.offset, output_.blocks * block_bytes());
  size_t wrong = 0;
  for (size_t block = 0; block < output_.blocks; ++block) {
    for_each_output_piece(round, block, expected_period(block), [&](size_t offset, auto piece) {
      wrong += count_differences(output_.buffer.read(offset, piece.size()), piece, size_of(workload_.type));
    });
  }
  return wrong;
}

}  // namespace sennit::command
