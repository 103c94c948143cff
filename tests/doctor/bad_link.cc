// Preloaded, it spoils the long messages that rank 1 receives, in the way that BAD_LINK names.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <string_view>

#include "sennit/sennit.h"

sennit_status sennit_recv(void* output, size_t count, sennit_datatype type, int peer, sennit_comm comm,
                          sennit_stream stream) {
  static const auto real = reinterpret_cast<decltype(&sennit_recv)>(dlsym(RTLD_NEXT, "sennit_recv"));
  const sennit_status status = real(output, count, type, peer, comm, stream);
  int rank = 0;
  sennit_comm_rank(comm, &rank);
  if (rank != 1 || count < 4096) return status;
  const std::string_view fault = std::getenv("BAD_LINK");
  if (fault == "flip_bit") static_cast<unsigned char*>(output)[count - 1] ^= 1;
  if (fault == "interrupt") sennit_comm_interrupt(comm);
  return status;
}
