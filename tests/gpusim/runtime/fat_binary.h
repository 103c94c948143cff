// Finds PTX in what nvcc embeds in a program.
#pragma once

#include <optional>
#include <string>

namespace gpusim::runtime {

struct Ptx {
  int architecture;
  std::string text;
};

// The newest PTX that a GPU of this architecture can run, if there is any. `wrapper` is the argument of
// __cudaRegisterFatBinary. Throws std::runtime_error for what it cannot read.
std::optional<Ptx> newest_ptx(const void* wrapper, int architecture);

}  // namespace gpusim::runtime
