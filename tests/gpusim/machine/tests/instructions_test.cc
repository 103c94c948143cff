// Answers come from the PTX manual's definitions and from IEEE 754, worked by hand or by search.
#include <cfenv>
#include <cmath>

#include "gpusim/machine/instructions/formats.h"
#include "gpusim/machine/tests/rig.h"

namespace gpusim::test {
namespace {

struct Answer {
  const char* code;  // leaves its result in %p0, %h0, %r0 or %d0: the last of these that it names
  uint64_t bits;
};

// A whole warp, half of one and a few lanes take different paths through every handler.
void expect_answers(std::initializer_list<Answer> answers) {
  const Rig rig;
  for (const Answer& answer : answers) {
    const std::string code = answer.code;
    const char* widen = "";
    size_t latest = 0;
    for (const auto& [name, how] :
         {std::pair("%p0", "selp.u64 %d0, 1, 0, %p0;"), std::pair("%h0", "cvt.u64.u16 %d0, %h0;"),
          std::pair("%r0", "cvt.u64.u32 %d0, %r0;"), std::pair("%d0", "")}) {
      if (const size_t at = code.rfind(name); at != std::string::npos && at > latest)
        std::tie(latest, widen) = std::pair(at, how);
    }
    const std::string body = "mov.u64 %d0, 77; sub.u32 %r9, %t, 48; setp.lt.u32 %p9, %r9, 16; @%p9 bra off;" + code +
                             ";" + widen + "off: mad.wide.u32 %d9, %t, 8, %m; st.u64 [%d9], %d0;";
    ASSERT_EQ(outcome(rig.run(body, 1, 67)), "");
    EXPECT_EQ(rig.at<uint64_t>(size_t{8} * 48), 77) << code;
    for (const size_t thread : {0, 31, 47, 66}) EXPECT_EQ(rig.at<uint64_t>(8 * thread), answer.bits) << code;
  }
}

TEST(MachineInstructions, IntegersWrapAndSaturateAtTheirCorners) {
  expect_answers({
      {"add.s16 %h0, 32767, 1", 0x8000},
      {"add.sat.s32 %r0, 2147483647, 1", 0x7fffffff},
      {"sub.sat.s32 %r0, -2, 2147483647", 0x80000000},
      {"mul.hi.s32 %r0, -2, 3", 0xffffffff},
      {"mul.hi.u32 %r0, -2, 3", 2},
      {"mul.hi.u64 %d0, -1, -1", 0xfffffffffffffffe},
      {"mul.hi.s64 %d0, 0x8000000000000000, 2", ~0ULL},
      {"mul.wide.s16 %r0, -300, 300", 0xfffea070},
      {"mul.wide.u16 %r0, 65535, 65535", 0xfffe0001},
      {"mad.wide.s32 %d0, -1, 5, 2", ~0ULL - 2},
      {"mad.lo.s32 %r0, 65536, 65536, 7", 7},
      {"mul24.lo.s32 %r0, 0xffffff, 3", 0xfffffffd},
      {"div.s32 %r0, -7, 2", 0xfffffffd},
      {"rem.s32 %r0, -7, 2", 0xffffffff},
      {"div.s32 %r0, 0x80000000, -1", 0x80000000},
      {"rem.s64 %d0, 0x8000000000000000, -1", 0},
      {"div.u32 %r0, 5, 0", 0xffffffff},
      {"abs.s32 %r0, 0x80000000", 0x80000000},
      {"abs.s16 %h0, -5", 5},
      {"add.s16 %h1, 65535, 2; min.u16 %h0, %h1, 9", 1},
      {"max.s16 %h0, 0x8000, 1", 1},
      {"max.u16x2 %r0, 0x0001ffff, 0x00020003", 0x0002ffff},
      {"add.cc.u64 %d1, -1, 1; addc.u64 %d0, 5, 6", 12},
      {"add.cc.u32 %r1, -1, 1; addc.cc.u32 %r1, 0, -1; addc.u32 %r0, 0, 0", 1},
      {"sub.cc.u32 %r1, 0, 1; subc.u32 %r0, 5, 2", 2},
      {"mad.lo.cc.u32 %r1, -1, 1, 1; madc.hi.u32 %r0, -1, -1, 0", 0xffffffff},
      {"sad.s32 %r0, -3, 4, 10", 17},
      {"dp4a.s32.u32 %r0, 0xff01, 0x0203, 10", 11},
  });
}

TEST(MachineInstructions, ShiftsAndFieldsClampTheirAmounts) {
  expect_answers({
      {"shl.b32 %r0, 1, 32", 0},
      {"shl.b64 %d0, 1, 63", 1ULL << 63},
      {"shr.s32 %r0, -8, 100", 0xffffffff},
      {"shr.u64 %d0, -1, 64", 0},
      {"shr.s16 %h0, 0x8000, 3", 0xf000},
      {"not.b16 %h1, 0; shr.u16 %h0, %h1, 8", 0xff},
      {"shf.l.wrap.b32 %r0, 0xaabbccdd, 0x11223344, 40", 0x223344aa},
      {"shf.r.clamp.b32 %r0, 0xaabbccdd, 0x11223344, 40", 0x11223344},
      {"shf.r.wrap.b32 %r0, 0xaabbccdd, 0x11223344, 0", 0xaabbccdd},
      {"bfe.u32 %r0, 0xabcd, 4, 8", 0xbc},
      {"bfe.s32 %r0, 0xabcd, 4, 8", 0xffffffbc},
      {"bfe.s32 %r0, 0x80000000, 28, 8", 0xfffffff8},
      {"bfe.s32 %r0, -1, 4, 0", 0},
      {"bfi.b32 %r0, 0xff, 0x1234, 28, 8", 0xf0001234},
      {"prmt.b32 %r0, 0x33221180, 0x77665544, 0x8740", 0xff774480},
      {"prmt.b32.f4e %r0, 0x33221100, 0x77665544, 1", 0x44332211},
      {"prmt.b32.b4e %r0, 0x33221100, 0x77665544, 0", 0x55667700},
      {"lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x6a", 0x6a},
      {"clz.b64 %r0, 1", 63},
      {"popc.b64 %r0, -1", 64},
      {"brev.b32 %r0, 6", 0x60000000},
      {"bfind.s32 %r0, -2", 0},
      {"bfind.u32 %r0, 0", 0xffffffff},
      {"bfind.shiftamt.u64 %r0, 256", 55},
      {"mov.b64 {%h1, %h2, _, %h3}, 0x1111222233334444; mov.b64 %d0, {%h3, %h3, %h2, %h1}", 0x4444333311111111},
  });
}

TEST(MachineInstructions, FloatsFollowIeeeWhateverTheHostsRounding) {
  std::fesetround(FE_UPWARD);
  expect_answers({
      {"add.f32 %r0, 0f3F800000, 0f33800000", 0x3f800000},
      {"add.rp.f32 %r0, 0f3F800000, 0f33800000", 0x3f800001},
      {"add.rm.f32 %r0, 0f3F800000, 0fBF800000", 0x80000000},
      {"mul.f32 %r0, 0f00800000, 0f3F000000", 0x00400000},
      {"mul.ftz.f32 %r0, 0f80800000, 0f3F000000", 0x80000000},
      {"sub.f32 %r0, 0f7F800000, 0f7F800000", 0x7fffffff},
      {"add.sat.f32 %r0, 1.0, 0.5", 0x3f800000},
      {"fma.rn.f32 %r0, 0f3F800001, 0f3F800001, 0fBF800002", 0x28800000},
      {"div.rn.f64 %d0, 1.0, 3.0", 0x3fd5555555555555},
      {"div.rz.f32 %r0, 1.0, 3.0", 0x3eaaaaaa},
      {"sqrt.rn.f32 %r0, 2.0", 0x3fb504f3},
      {"min.f32 %r0, 0f00000000, 0f80000000", 0x80000000},
      {"max.f64 %d0, -0.0, 0.0", 0},
      {"max.f32 %r0, 0f7FC00000, -1.0", 0xbf800000},
      {"min.NaN.f32 %r0, 1.0, 0fFFC00001", 0x7fffffff},
      {"min.f32 %r0, -1.0, -2.0", 0xc0000000},
      {"copysign.f32 %r0, -1.0, 2.0", 0xc0000000},
      {"add.f16x2 %r0, 0x7bff3c00, 0x7bff1000", 0x7c003c00},
      // 3 * 87 is a tie, which only the tiny addend breaks.
      {"fma.rn.bf16 %h0, 0x4040, 0x42ae, 0x0080", 0x4383},
      {"fma.rn.relu.f16 %h0, 0xbc00, 0x3c00, 0", 0},
  });
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
}

TEST(MachineInstructions, ComparisonsKnowSignsAndNan) {
  expect_answers({
      {"setp.lt.s16 %p0, 0x8000, 1", 1},
      {"setp.lt.u32 %p0, -1, 1", 0},
      {"setp.ge.s64 %p0, -1, -1", 1},
      {"setp.ne.f32 %p0, 0f7FC00000, 1.0", 0},
      {"setp.neu.f32 %p0, 0f7FC00000, 1.0", 1},
      {"setp.ge.f64 %p0, 0d7FF8000000000000, 1.0", 0},
      {"setp.leu.f32 %p0, 2.0, 1.0", 0},
      {"mov.pred %p2, 0; setp.eq.and.u32 %p1|%p0, 1, 2, !%p2", 1},
      {"setp.gt.f16x2 %p1|%p0, 0x40000000, 0x3c003c00", 1},
      {"set.eq.f16x2.f16x2 %r0, 0x3c007e00, 0x3c007e00", 0x3c000000},
      {"set.lt.u32.s32 %r0, -1, 0", 0xffffffff},
      {"slct.u32.s32 %r0, 1, 2, -1", 2},
      {"testp.subnormal.f32 %p0, 0f00000001", 1},
  });
}

TEST(MachineInstructions, ConversionsRoundAndSaturate) {
  expect_answers({
      {"cvt.s64.s8 %d0, 0x180", 0xffffffffffffff80},
      {"cvt.u16.s8 %r0, 0x80", 0xff80},
      {"mov.b64 %d1, 0x180000000; cvt.s64.s32 %d0, %d1", 0xffffffff80000000},
      {"cvt.sat.u8.s32 %r0, -5", 0},
      {"cvt.sat.s8.u32 %r0, 200", 127},
      {"cvt.sat.s16.s64 %h0, -40000", 0x8000},
      {"cvt.rni.s32.f32 %r0, 2.5", 2},
      {"cvt.rmi.s32.f32 %r0, -0.5", 0xffffffff},
      {"cvt.rzi.u32.f32 %r0, -3.0", 0},
      {"cvt.rzi.s64.f64 %d0, 0d43E0000000000000", 0x7fffffffffffffff},
      {"cvt.rzi.s32.f32 %r0, 0f7FC00000", 0},
      {"cvt.rzi.s64.f32 %d0, 0f7FC00000", 1ULL << 63},
      {"cvt.rpi.f32.f32 %r0, -0.5", 0x80000000},
      {"cvt.rn.f32.s32 %r0, 16777217", 0x4b800000},
      {"cvt.rz.f32.u64 %r0, -1", 0x5f7fffff},
      {"cvt.rn.f64.s64 %d0, 0x8000000000000000", 0xc3e0000000000000},
      {"cvt.rn.f32.f64 %r0, 0d36A0000000000000", 1},
      {"cvt.rn.f16.f32 %h0, 65520.0", 0x7c00},
      {"cvt.rz.f16.f32 %h0, 100000.0", 0x7bff},
      {"cvt.rm.f16.f32 %h0, 0f80000001", 0x8001},
      {"cvt.rn.f16.f64 %h0, 0d3FF0020000000001", 0x3c01},
      {"cvt.rn.f16x2.f32 %r0, 1.0, -2.0", 0x3c00c000},
      {"cvt.rn.bf16x2.f32 %r0, 0f3F808000, 0f3F818000", 0x3f803f82},
      {"cvt.rn.bf16.f32 %h0, 0fFF800001", 0x7fff},
      {"cvt.f32.f16 %r0, 1", 0x33800000},
      {"cvt.rna.tf32.f32 %r0, 0f3F801000", 0x3f802000},
      {"cvt.rn.satfinite.e4m3x2.f32 %h0, 1000.0, 0fFF800000", 0x7efe},
      {"cvt.rn.satfinite.e4m3x2.f32 %h0, 17.0, 19.0", 0x585a},
      {"cvt.rn.satfinite.e4m3x2.f32 %h0, 0f7FC00000, 0f3A800000", 0x7f00},
      {"cvt.rn.satfinite.e5m2x2.f32 %h0, 0f7F800000, 61440.0", 0x7b7b},
      {"cvt.rn.satfinite.relu.e5m2x2.f16x2 %h0, 0x3c00bc00", 0x3c00},
      {"cvt.rn.f16x2.e4m3x2 %r0, 0x7e01", 0x5f001800},
      {"cvt.rn.f16x2.e5m2x2 %r0, 0xfc7d", 0xfc007fff},
  });
}

// Every value of the format, the midpoint above it, and the floats on either side of that.
template <Format F>
void expect_ties_to_even(int exponent_bits, int fraction_bits, uint32_t largest) {
  const auto value_of = [&](uint32_t code) {
    const int exponent = static_cast<int>(code >> fraction_bits), one = 1 << fraction_bits;
    return std::ldexp(static_cast<double>(code % one + (exponent != 0 ? one : 0)),
                      std::max(exponent, 1) - ((1 << (exponent_bits - 1)) - 1) - fraction_bits);
  };
  const bool saturates = exponent_bits + fraction_bits == 7;
  for (uint32_t code = 0; code <= largest; ++code) {
    const auto exact = static_cast<float>(value_of(code)),
               tie = static_cast<float>((value_of(code) + value_of(code + 1)) / 2);
    const uint32_t above = saturates ? std::min(code + 1, largest) : code + 1;
    ASSERT_EQ(to_f32<F>(code), std::bit_cast<uint32_t>(exact));
    for (const auto& [value, expected] :
         {std::pair(exact, code), std::pair(std::nextafter(tie, 0.0F), code),
          std::pair(tie, code % 2 == 0 ? code : above), std::pair(std::nextafter(tie, INFINITY), above)}) {
      ASSERT_EQ(from_f32<F>(std::bit_cast<uint32_t>(value)), expected) << value;
      ASSERT_EQ(encode({F, Rounding::kNearest, saturates}, -value), expected | 1U << (exponent_bits + fraction_bits))
          << value;
    }
  }
}

TEST(MachineInstructions, EveryTieOfEveryNarrowFormatGoesToEven) {
  expect_ties_to_even<Format::kE4M3>(4, 3, 0x7e);
  expect_ties_to_even<Format::kE5M2>(5, 2, 0x7b);
  expect_ties_to_even<Format::kF16>(5, 10, 0x7bff);
  expect_ties_to_even<Format::kBF16>(8, 7, 0x7f7f);
}

TEST(MachineInstructions, LoadsExtendAndAtomicsUpdate) {
  const auto with = [](const char* start, const char* code) {
    return std::string("mad.wide.u32 %d1, %t, 16, %m; st.u64 [%d1+4096], ") + start + ";" + code;
  };
  expect_answers({
      {with("0x80ff", "ld.s8 %d0, [%d1+4097]").c_str(), 0xffffffffffffff80},
      {with("0x80ff", "ld.v2.u8 {%h1, %h0}, [%d1+4096]").c_str(), 0x80},
      {with("7", "atom.inc.u32 %r1, [%d1+4096], 7; ld.u32 %r0, [%d1+4096]").c_str(), 0},
      {with("0", "red.dec.u32 [%d1+4096], 7; ld.u32 %r0, [%d1+4096]").c_str(), 7},
      {with("5", "red.min.s32 [%d1+4096], -1; ld.u64 %d0, [%d1+4096]").c_str(), 0xffffffff},
      {with("5", "atom.cas.b64 %d2, [%d1+4096], 5, 9; atom.cas.b64 %d2, [%d1+4096], 5, 1; ld.u64 %d0, [%d1+4096]")
           .c_str(),
       9},
      {with("0x3f800000", "red.add.f32 [%d1+4096], 2.0; atom.exch.b32 %r0, [%d1+4096], 0").c_str(), 0x40400000},
  });
}

}  // namespace
}  // namespace gpusim::test
