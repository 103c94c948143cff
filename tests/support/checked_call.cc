#include "support/checked_call.h"

#include <algorithm>
#include <cstring>

#include "support/issue.h"

namespace sennit::test {
namespace {

constexpr size_t kGuardBytes = 128;
constexpr int kGuardValue = 0xa5;

}  // namespace

CheckedCall::CheckedCall(const Call& call, Endpoint& endpoint)
    : call_(call),
      endpoint_(endpoint),
      layout_(lay_out(call, endpoint.size, endpoint.rank)),
      element_bytes_(reference::size_of(call.type)) {
  Random random = Random(call.seed + 3).branch(endpoint.rank);
  const size_t input_extent = layout_.input.extent;
  const size_t output_extent = layout_.output.extent;
  if (!layout_.in_place) {
    buffers_.push_back(make_buffer(input_extent, contains(call.registered_input, endpoint.rank), random));
  }
  buffers_.push_back(make_buffer(layout_.in_place ? std::max(input_extent, output_extent) : output_extent,
                                 contains(call.registered_output, endpoint.rank), random));
  Buffer& input = buffers_.front();
  Buffer& output = buffers_.back();
  if (input_extent > 0) input_ = input.memory.get() + input.start + layout_.input_start * element_bytes_;
  if (output_extent > 0) output_ = output.memory.get() + output.start + layout_.output_start * element_bytes_;
  upload();
}

void CheckedCall::refill(uint64_t seed) {
  if (!is_uneven(call_.collective) && call_.op != kPremulSum) call_.seed = seed;
  layout_ = lay_out(call_, endpoint_.size, endpoint_.rank);
  upload();
}

void CheckedCall::upload() {
  for (Buffer& buffer : buffers_) std::memset(buffer.image.data(), kGuardValue, buffer.image.size());
  paint(buffers_.front(), layout_.input_start, layout_.input);
  for (Buffer& buffer : buffers_) {
    endpoint_.device.upload(buffer.memory.get(), buffer.image.data(), buffer.image.size());
  }
  paint(buffers_.back(), layout_.output_start, layout_.output);
}

CheckedCall::Buffer CheckedCall::make_buffer(size_t elements, bool registered, Random& random) const {
  const size_t start = kGuardBytes + (random.one_in(3) ? 0 : random.below(64 / element_bytes_) * element_bytes_);
  const size_t bytes = start + elements * element_bytes_ + kGuardBytes;
  return {endpoint_.allocate(bytes, registered), std::vector<std::byte>(bytes), start};
}

void CheckedCall::paint(Buffer& buffer, size_t first, const Blocks& blocks) const {
  for (size_t block = 0; block < blocks.counts.size(); ++block) {
    fill(buffer.image.data() + buffer.start + (first + blocks.displacements[block]) * element_bytes_,
         blocks.counts[block], call_.type, blocks.patterns[block]);
  }
}

sennit_status CheckedCall::issue(sennit_stream stream) const {
  const Arguments arguments = {call_, layout_, input_, output_, endpoint_.comm, stream};
  return test::issue(arguments, endpoint_.rank);
}

testing::AssertionResult CheckedCall::verify() const {
  testing::AssertionResult output = verify(buffers_.back(), "output");
  return !output || layout_.in_place ? output : verify(buffers_.front(), "input");
}

testing::AssertionResult CheckedCall::verify(const Buffer& buffer, const char* name) const {
  std::vector<std::byte> actual(buffer.image.size());
  endpoint_.device.download(actual.data(), buffer.memory.get(), actual.size());
  if (std::memcmp(actual.data(), buffer.image.data(), actual.size()) == 0) return testing::AssertionSuccess();
  const size_t wrong = (std::ranges::mismatch(actual, buffer.image).in1 - actual.begin()) / element_bytes_;
  testing::Message message;
  message << describe(call_) << " on rank " << endpoint_.rank << " of " << endpoint_.size << ": element "
          << static_cast<ptrdiff_t>(wrong - buffer.start / element_bytes_) << " of the " << name << " is 0x" << std::hex
          << reference::load(actual.data(), wrong, call_.type) << ", not 0x"
          << reference::load(buffer.image.data(), wrong, call_.type);
  return testing::AssertionFailure(message);
}

std::vector<std::byte> CheckedCall::result() const {
  std::vector<std::byte> bytes(layout_.output.extent * element_bytes_);
  if (!bytes.empty()) endpoint_.device.download(bytes.data(), output_, bytes.size());
  return bytes;
}

testing::AssertionResult runs_correctly(const Call& call, Endpoint& endpoint) {
  const CheckedCall checked(call, endpoint);
  sennit_status status = checked.issue(endpoint.device.stream(0));
  if (status == SENNIT_SUCCESS) status = endpoint.device.synchronize();
  return status == SENNIT_SUCCESS ? checked.verify() : succeeded(status) << "\nin " << describe(call);
}

}  // namespace sennit::test
