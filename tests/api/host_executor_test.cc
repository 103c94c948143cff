// What only the host's executor can get wrong: its pages, and its thread's floating-point mode.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cfenv>

#include "support/checked_call.h"
#include "support/launch.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace sennit::test {
namespace {

// Guard bytes catch a stray write; only a missing page catches a stray read.
TEST(Collectives, ReadNothingOutsideTheirBuffers) {
  run_ranks(3, [](Rank& rank) {
    const size_t page = getpagesize();
    auto* pages = static_cast<uint8_t*>(mmap(nullptr, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    ASSERT_EQ(mprotect(pages + page, page, PROT_READ | PROT_WRITE), 0);
    for (const char* protocol : kProtocols) {
      const Comm comm = rank.join(config_with("auto", protocol));
      for (const size_t count : {1, 7, 55, 57, 513, 4095}) {
        for (uint8_t* data : {pages + page, pages + 2 * page - count}) {
          std::fill_n(data, count, 5);
          ASSERT_OK(sennit_all_reduce(data, data, count, SENNIT_UINT8, SENNIT_SUM, comm, SENNIT_BLOCKING));
          ASSERT_OK(sennit_broadcast(data, data, count, SENNIT_UINT8, 1, comm, SENNIT_BLOCKING));
          EXPECT_EQ(std::count(data, data + count, 15), count);
        }
      }
    }
    munmap(pages, 3 * page);
  });
}

#ifdef __x86_64__
constexpr uint64_t kFlushToZero = 0x8040;  // and treat subnormal inputs as zero
uint64_t control_bits() { return _mm_getcsr() & ~0x3fU; }
void set_control_bits(uint64_t bits) { _mm_setcsr(bits); }
#else
constexpr uint64_t kFlushToZero = 0x1080000;  // FZ and FZ16
uint64_t control_bits() { return __builtin_aarch64_get_fpcr(); }
void set_control_bits(uint64_t bits) { __builtin_aarch64_set_fpcr(bits); }
#endif

void check_in_mode(const Call& call, Endpoint& endpoint, int rounding, int stream) {
  const CheckedCall checked(call, endpoint);
  std::fenv_t usual;
  std::fegetenv(&usual);
  std::fesetround(rounding);
  set_control_bits(control_bits() | kFlushToZero);
  const uint64_t before = control_bits();
  // The device starts a stream's thread at first use, so that thread inherits this mode.
  const sennit_status status = checked.issue(endpoint.device.stream(stream));
  const uint64_t after = control_bits();
  std::fesetenv(&usual);
  EXPECT_OK(status);
  EXPECT_OK(endpoint.device.synchronize());
  EXPECT_TRUE(checked.verify());
  EXPECT_EQ(after, before);
}

TEST(FloatingPointMode, HasNoEffectAndIsPreserved) {
  run_ranks(3, [](Rank& rank) {
    const int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    const auto device = make_device();
    Endpoint endpoint(rank.join(config_with("two_shot")), *device);
    Random random(1);
    for (const sennit_datatype type : kFloatTypes) {
      for (const sennit_op op : kFloatOps) {
        for (const Values values : {Values::kRounded, Values::kExtreme}) {
          const Call call = {kAllReduce, random.one_in(2) ? 101U : 3001U, type, op, 0, values};
          check_in_mode(call, endpoint, modes[rank.index], random.index(2));
        }
      }
    }
  });
}

}  // namespace
}  // namespace sennit::test
