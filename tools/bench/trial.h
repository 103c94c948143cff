// One case on one rank, in place or out of place: where its data lies, how to call it, and what must come out.
#pragma once

#include "bench/buffer.h"
#include "bench/cases.h"
#include "bench/pattern.h"

namespace sennit::command {

// The data and the operation that all sizes and roots of one type and operation share.
class Workload {
 public:
  Workload(const Member& member, const Case& row);
  ~Workload();
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;

  bool serves(const Case& row) const { return row.type.value_or(type) == type && row.op == op; }

  const Type type;
  const std::optional<Op> op;
  const Pattern pattern;
  const Pattern::Period own_input;
  const Pattern::Period reduction;  // empty without an operation
  sennit_op handle = SENNIT_SUM;

 private:
  sennit_comm comm_;
};

class Trial {
 public:
  // In place when `input` and `output` are one buffer.
  Trial(const Member& member, const Collective& collective, const Case& row, const Workload& workload, Buffer& input,
        Buffer& output);

  sennit_status call() const { return collective_.run(call_); }

  // Each round has different data. All ranks pass the same one.
  void write_input(size_t round);
  // Around a checked call. The first writes the input, and an output in which every bit is wrong.
  void prepare_check(size_t round);
  size_t count_wrong(size_t round);

 private:
  struct Region {
    Buffer& buffer;
    size_t offset;
    size_t blocks;  // 0 if this rank does not use it
  };
  Region locate(Shape shape, Shape other, Buffer& buffer, bool in_place) const;
  Pattern::Period expected_period(size_t block) const;
  template <typename Visit>
  void for_each_output_piece(size_t round, size_t block, const Pattern::Period& period, Visit visit) const;
  size_t block_bytes() const { return call_.count * size_of(workload_.type); }

  const Collective& collective_;
  const Workload& workload_;
  Call call_;
  Region input_;
  Region output_;
};

}  // namespace sennit::command
