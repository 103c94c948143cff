// The platform of every test program but the CUDA one.
#include <array>
#include <cstring>
#include <optional>
#include <stdexcept>

#include "support/device.h"
#include "support/handles.h"
#include "support/launch.h"
#include "support/scale.h"

namespace sennit::test {
namespace {

class HostDevice final : public Device {
 public:
  std::shared_ptr<std::byte> allocate(size_t bytes, Memory kind) override {
    if (kind == Memory::kPlain) return {new std::byte[bytes], std::default_delete<std::byte[]>()};
    void* memory = nullptr;
    if (sennit_mem_alloc(&memory, bytes) != SENNIT_SUCCESS) throw std::runtime_error(sennit_last_error());
    return {static_cast<std::byte*>(memory), [](std::byte* block) { EXPECT_OK(sennit_mem_free(block)); }};
  }

  void upload(std::byte* to, const std::byte* from, size_t bytes) override { std::memcpy(to, from, bytes); }
  void download(std::byte* to, const std::byte* from, size_t bytes) override { std::memcpy(to, from, bytes); }

  sennit_stream stream(int index) override {
    if (index == 0) return SENNIT_BLOCKING;
    std::optional<HostStream>& stream = streams_.at(index - 1);
    if (!stream) stream.emplace();
    return *stream;
  }

  sennit_status synchronize() override {
    sennit_status first = SENNIT_SUCCESS;
    for (const std::optional<HostStream>& stream : streams_) {
      const sennit_status status = stream ? sennit_host_stream_synchronize(*stream) : SENNIT_SUCCESS;
      if (first == SENNIT_SUCCESS) first = status;
    }
    return first;
  }

 private:
  std::array<std::optional<HostStream>, kStreams - 1> streams_;
};

}  // namespace

std::unique_ptr<Device> make_device() { return std::make_unique<HostDevice>(); }

Scale scale() { return kSanitized ? Scale::kReduced : Scale::kFull; }

void run_ranks(int ranks, const RankBody& body) { launch(ranks, kUsualRanks, body); }
void run_ranks(int ranks, RanksAs mode, const RankBody& body) { launch(ranks, mode, body); }

}  // namespace sennit::test
