// Preloaded, it spoils float32 all-reduces in the way that SABOTAGE names: all but one way, on the last rank only.
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "sennit/sennit.h"

sennit_status sennit_all_reduce(const void* input, void* output, size_t count, sennit_datatype type, sennit_op op,
                                sennit_comm comm, sennit_stream stream) {
  static const auto real = reinterpret_cast<decltype(&sennit_all_reduce)>(dlsym(RTLD_NEXT, "sennit_all_reduce"));
  if (std::string_view(std::getenv("SABOTAGE")) == "skip_last_element") --count;
  int rank = 0;
  int size = 0;
  sennit_comm_rank(comm, &rank);
  sennit_comm_size(comm, &size);
  const std::string_view sabotage = rank == size - 1 ? std::getenv("SABOTAGE") : "";

  std::vector<float> elsewhere(count);
  const bool lose = sabotage == "lose_output" && input != output;
  const sennit_status status = real(input, lose ? elsewhere.data() : output, count, type, op, comm, stream);

  auto* result = static_cast<float*>(output);
  if (sabotage == "flip_bit" || (sabotage == "flip_bit_in_place" && input == output)) {
    *reinterpret_cast<unsigned char*>(result + count - 1) ^= 1;
  }
  if (sabotage == "swap_halves") std::rotate(result, result + count / 2, result + count);
  return status;
}
