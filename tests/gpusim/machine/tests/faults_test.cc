// Wrong kernels and wrong text.
#include <random>

#include "gpusim/machine/tests/rig.h"

namespace gpusim::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

TEST(MachineFaults, NameTheirKindAndCause) {
  const std::string memories = ".shared .align 16 .b8 s[32]; .local .align 16 .b8 l[32];";
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {"ld.global.v4.u32 {%r1, %r2, %r3, %r4}, [%m+8];", "misaligned", "16 bytes"},
      {"st.shared.u32 [s+2], 0;", "misaligned", "offset 2"},
      {"cvta.local.u64 %d1, l; ld.u64 %d2, [%d1+4];", "misaligned", "8 bytes"},
      {"ld.param.u32 %r1, [memory+2];", "misaligned", "offset 2"},
      {"ld.u32 %r1, [%m+1000];", "illegal address", "1003 bytes"},
      {"mad.wide.u32 %d1, %t, 1, %m; st.u8 [%d1+972], 0;", "illegal address", "thread 31"},
      {"ld.u8 %r1, [%m+-1];", "illegal address", "Nothing is there"},
      {"ld.shared.u8 %r1, [s+32];", "illegal address", "end of shared memory"},
      {"st.local.u8 [l+32], 0;", "illegal address", "end of local memory"},
      {"cvta.param.u64 %d1, memory; st.u32 [%d1], 0;", "illegal address", "read-only"},
      {"cvta.shared.u64 %d1, s; ld.global.u32 %r1, [%d1];", "illegal address", "not in global"},
      {"setp.eq.u32 %p1, %t, 7; @%p1 trap;", "trap", "kernel k, block (0,0,0), thread 7, at `@%p1 trap`"},
      {"bar.warp.sync 1;", "illegal instruction", "leaves out"},
      {"wgmma.fence.sync.aligned;", "illegal instruction", "`wgmma.fence.sync.aligned`"},
      {"add.odd.u32 %r1, 1, 2;", "illegal instruction", "unknown modifier .odd in `add.odd.u32 %r1, 1, 2`"},
      {"add.u64 %d1, %r1, 2;", "illegal instruction", "wrong size"},
      {"bra nowhere;", "illegal instruction", "unknown label"},
      {"setp.lt.u32 %p1, %t, 32; @%p1 bar.sync 1; @!%p1 bar.sync 2;", "deadlock",
       "from 32 to 63 wait at `@!%p1 bar.sync 2`"},
  };
  for (const auto& [code, kind, cause] : cases) {
    EXPECT_THAT(outcome(Rig(1003).run(memories + code, 1, std::string(kind) == "deadlock" ? 64 : 32)),
                AllOf(StartsWith(kind), HasSubstr(cause)))
        << code;
  }
}

TEST(MachineFaults, FreedMemoryIsRefused) {
  const Rig rig;
  *rig.freed = true;
  EXPECT_THAT(outcome(rig.run("st.u32 [%m], 1;")), AllOf(StartsWith("illegal address"), HasSubstr("freed")));
}

TEST(MachineFaults, OnlyReadModifyWriteNeedsAtomics) {
  Rig rig;
  rig.has_atomics = false;
  EXPECT_THAT(outcome(rig.run("red.sys.add.u32 [%m], 1;")), HasSubstr("no atomic operations"));
  EXPECT_EQ(outcome(rig.run("ld.acquire.sys.u32 %r1, [%m]; st.release.sys.u32 [%m], 1;")), "");
}

TEST(MachineFaults, RegistersAndMemoriesStartAsGarbageEvenWhenReused) {
  const Rig rig;
  for (int launch = 0; launch < 2; ++launch) {
    ASSERT_EQ(outcome(rig.run(R"(.shared .u32 s; .local .u32 l;
      ld.shared.u32 %r1, [s]; ld.local.u32 %r2, [l]; st.v4.u32 [%m], {%r1, %r2, %r3, %r3};
      st.shared.u32 [s], 0; st.local.u32 [l], 0; mov.u32 %r3, 0;)")),
              "");
    for (const size_t offset : {0, 4, 8}) EXPECT_GT(rig.at(offset), 0x8000'0000);
  }
}

const char* const kVariedOutside = R"(
  .global .align 4 .u16 table[3] = {1, 0x203}; /* a comment */ .file 1 "a{b.cu"
  .func (.param .b32 r) f(.param .b32 a) { .reg .b32 x; ld.param.b32 x, [a]; st.param.b32 [r], x; ret; })";
const char* const kVariedBody = R"(
  .shared .align 8 .b8 s[64]; mov.u64 %d1, table; ways: .branchtargets a, b; brx.idx %t, ways;
a: { .param .b32 x; .param .b32 y; st.param.b32 [x], 0f3F800000; call.uni (y), f, (x); }
b: ld.shared.v2.u32 {%r1, %r2}, [s+8]; setp.lt.and.f32 %p1|%p2, %r1, 1.5, !%p3; @!%p1 bra a; mov.b64 {%r1, _}, %d1;
  shfl.sync.idx.b32 %r1|%p1, %t, 0, 31, -1; atom.acq_rel.sys.cas.b32 %r1, [%m+-4], 1, 2; bar.red.or.pred %p1, 0, %p2;)";

TEST(MachineReader, DescribesKernelsAndVariables) {
  const auto module = Module::load(module_with(kVariedBody, kVariedOutside) +
                                   ".entry other(.param .u8 a, .param .align 16 .b8 b[20]) .maxntid 64, 2, 1 { ret; }");
  EXPECT_THAT(module->kernel_names(), ElementsAre("k", "other"));
  EXPECT_EQ(module->find("f"), nullptr);
  EXPECT_EQ(module->info(*module->find("k")).shared_bytes, 64);
  const KernelInfo& info = module->info(*module->find("other"));
  EXPECT_EQ(std::tuple(info.parameters.at(1).offset, info.parameter_bytes, info.most_threads), std::tuple(16, 36, 128));
  ASSERT_EQ(module->variables().size(), 1);
  EXPECT_EQ(module->variables()[0].bytes, 6);
  EXPECT_THAT(module->variables()[0].initial, ElementsAre(std::byte{1}, std::byte{0}, std::byte{3}, std::byte{2}));
}

bool decodes(const std::string& text) {
  try {
    const auto module = Module::load(text);
    const Kernel* const kernel = module->find("k");
    if (kernel != nullptr) module->ordering_sites(*kernel);
    return kernel != nullptr;
  } catch (const std::runtime_error&) {
    return false;
  }
}

TEST(MachineReader, RefusesTruncatedAndGarbledText) {
  const std::string text = module_with(kVariedBody, kVariedOutside);
  ASSERT_TRUE(decodes(text));
  for (size_t length = 0; length <= text.rfind('}'); ++length) EXPECT_FALSE(decodes(text.substr(0, length))) << length;
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    std::string garbled = text;
    const std::string piece = trial % 2 == 0 ? std::string(1, static_cast<char>(random()))
                                             : text.substr(random() % text.size(), random() % 12);
    garbled.replace(random() % text.size(), random() % 6, piece);
    refused += !decodes(garbled);
  }
  EXPECT_GT(refused, 800);  // the rest changed only blanks, comments or numbers
}

TEST(MachineReader, RefusesSettingsThatItCannotRead) {
  for (const char* name : {"GPUSIM_MEMORY", "GPUSIM_WEAKEN", "GPUSIM_DEADLOCK_SECONDS"}) {
    const ScopedVariable variable(name, "odd");
    EXPECT_THAT([] { Module::load(module_with("")); }, testing::ThrowsMessage<std::runtime_error>(HasSubstr(name)));
  }
}

}  // namespace
}  // namespace gpusim::test
