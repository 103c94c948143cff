#include "support/endpoint.h"

#include <stdexcept>
#include <utility>

namespace sennit::test {

Endpoint::Endpoint(Comm communicator, Device& rank_device, size_t window_bytes)
    : comm(std::move(communicator)),
      rank(comm.rank()),
      size(comm.size()),
      device(rank_device),
      window_bytes_(window_bytes) {
  device.watch(comm);
  if (window_bytes_ == 0) return;
  window_memory_ = device.allocate(window_bytes_, Memory::kRegistrable);
  EXPECT_OK(sennit_window_register(comm, window_memory_.get(), window_bytes_, &window_));
}

Endpoint::~Endpoint() {
  EXPECT_OK(sennit_window_deregister(comm, window_));
  device.unwatch(comm);
}

std::shared_ptr<std::byte> Endpoint::allocate(size_t bytes, bool registered) {
  if (!registered || window_bytes_ == 0) return device.allocate(bytes, Memory::kPlain);
  if (window_memory_.use_count() == 1) window_used_ = 0;
  const size_t start = window_used_;
  window_used_ += (bytes + 63) / 64 * 64;
  if (window_used_ > window_bytes_) throw std::length_error("the test's buffers do not fit in its window");
  return {window_memory_, window_memory_.get() + start};
}

}  // namespace sennit::test
