// One rank's part in a call: it prepares the buffers, issues the call, and checks every byte afterwards.
#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <memory>
#include <vector>

#include "support/call.h"
#include "support/endpoint.h"
#include "support/layout.h"

namespace sennit::test {

class CheckedCall {
 public:
  CheckedCall(const Call& call, Endpoint& endpoint);

  sennit_status issue(sennit_stream stream) const;
  // Once the call has finished: the output is the reference's, and the input, the gaps between blocks and the guard
  // bytes around both are as they were.
  testing::AssertionResult verify() const;
  // Readies the same buffers for a replay, with new data unless the call's counts or scalar depend on the seed.
  void refill(uint64_t seed);
  // The output's bytes, from its first element to its last.
  std::vector<std::byte> result() const;

 private:
  struct Buffer {
    std::shared_ptr<std::byte> memory;
    std::vector<std::byte> image;  // what `memory` should hold, guards included
    size_t start = 0;              // of the first element, in bytes
  };

  Buffer make_buffer(size_t elements, bool registered, Random& random) const;
  void upload();
  void paint(Buffer& buffer, size_t first, const Blocks& blocks) const;
  testing::AssertionResult verify(const Buffer& buffer, const char* name) const;

  Call call_;
  Endpoint& endpoint_;
  Layout layout_;
  size_t element_bytes_;
  std::vector<Buffer> buffers_;  // the input and the output, or one that is both
  std::byte* input_ = nullptr;   // NULL where the API allows it
  std::byte* output_ = nullptr;
};

// Issues the call on the device's first stream, waits, and verifies.
testing::AssertionResult runs_correctly(const Call& call, Endpoint& endpoint);

}  // namespace sennit::test
