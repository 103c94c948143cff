// Asks the CPU which instruction sets it runs.
#include "kernels/host/simd/instruction_sets.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace sennit::host {

#if defined(__x86_64__) && defined(SENNIT_ONE_INSTRUCTION_SET)
std::span<const Kernels* const> supported_kernels() {
  static constexpr const Kernels* kBestFirst[] = {&kBaselineKernels};
  return kBestFirst;
}
#elif defined(__x86_64__)
namespace {

bool has_f16c() {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_F16C) != 0;
}

// These cover all that Highway's targets let the compiler use. The built-in also checks that the operating system saves
// the wide registers.
bool runs_avx2() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
         __builtin_cpu_supports("fma") && has_f16c();
}

bool runs_avx512() {
  return runs_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
         __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd");
}

size_t count_supported() {
  __builtin_cpu_init();  // the caller may be a static constructor
  if (runs_avx512()) return 3;
  return runs_avx2() ? 2 : 1;
}

}  // namespace

std::span<const Kernels* const> supported_kernels() {
  static constexpr const Kernels* kBestFirst[] = {&kAvx512Kernels, &kAvx2Kernels, &kBaselineKernels};
  static const size_t count = count_supported();
  return std::span(kBestFirst).last(count);
}
#else
std::span<const Kernels* const> supported_kernels() {
  static constexpr const Kernels* kBestFirst[] = {&kNeonKernels};
  return kBestFirst;
}
#endif

}  // namespace sennit::host
