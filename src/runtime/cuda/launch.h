// The CUDA calls of a group that are on one GPU, as one launch.
#pragma once

#include <vector>

#include "runtime/cuda/attachment.h"
#include "runtime/driver.h"

namespace sennit::gpu {

// It keeps its storage, so that a warm call allocates nothing.
class Launch {
 public:
  // Looks at the streams, and throws if they cannot be joined. Nothing has happened then.
  void prepare(int device, std::span<const Chain> chains);
  // Requires the calls to be signed and connected.
  void start(std::span<const Chain> chains);

 private:
  void encode(const Chain& chain);
  Work work_of(const Call& call, Attachment& attachment);
  void append_table(Buffer& buffer, int ranks);
  bool holds_all_ranks_of(const Attachment& member) const;
  uint32_t most_blocks() const;
  bool start_small_all_reduce();
  void start_executor();
  void launch(Kernel kernel, Grid grid, const void* parameter);

  int device_ = 0;
  StreamInfo stream_info_;
  std::vector<Stream> streams_;  // the first gets the kernel
  std::vector<Attachment*> members_;
  std::vector<Work> works_;
  std::vector<const Call*> calls_;  // of each Work
  std::vector<Extent> tables_;
  std::vector<std::byte> list_;
  uint32_t seats_ = 0;
};

}  // namespace sennit::gpu
