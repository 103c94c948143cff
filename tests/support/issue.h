// Turns a Call into calls of the C API.
#pragma once

#include <cstddef>

#include "support/call.h"
#include "support/layout.h"

namespace sennit::test {

struct Arguments {
  const Call& call;
  const Layout& layout;
  const std::byte* input;
  std::byte* output;
  sennit_comm comm;
  sennit_stream stream;
};

// Allocates nothing, and does no arithmetic of its own.
sennit_status issue(const Arguments& arguments, int rank);

}  // namespace sennit::test
