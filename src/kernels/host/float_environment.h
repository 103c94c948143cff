// Results must not depend on a caller's rounding mode or flush-to-zero flags, which may differ between ranks.
#pragma once

#include <cstdint>

namespace sennit::host {

// The default floating-point controls, for its lifetime.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() : callers_(read()) {
    if (differs()) [[unlikely]]
      write(kDefault);
  }
  ~DefaultFloatEnvironment() {
    if (differs()) [[unlikely]]
      write(callers_);
  }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;

 private:
#if defined(__x86_64__)
  static constexpr uint64_t kDefault = 0x1f80, kStatusFlags = 0x3f;
  static uint64_t read() { return __builtin_ia32_stmxcsr(); }
  static void write(uint64_t value) { __builtin_ia32_ldmxcsr(static_cast<uint32_t>(value)); }
#elif defined(__aarch64__)
  static constexpr uint64_t kDefault = 0, kStatusFlags = 0;
  static uint64_t read() {
    uint64_t value = 0;
    asm volatile("mrs %0, fpcr" : "=r"(value));
    return value;
  }
  static void write(uint64_t value) { asm volatile("msr fpcr, %0" : : "r"(value) : "memory"); }
#else
#error "Sennit supports x86-64 and AArch64."
#endif

  bool differs() const { return (callers_ & ~kStatusFlags) != kDefault; }

  uint64_t callers_;
};

}  // namespace sennit::host
