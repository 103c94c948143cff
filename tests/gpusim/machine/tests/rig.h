// Runs PTX on the machine, without a runtime.
#pragma once

#include <gmock/gmock.h>

#include <map>

#include "gpusim/machine/machine.h"

namespace gpusim::test {

// A module with the kernel `k`, whose body finds its one parameter in %m and its indices in %t and %b. It may use
// %p0-%p9, and likewise %h (16 bits), %r (32) and %d (64).
std::string module_with(const std::string& body, const std::string& outside = "");

// One zeroed allocation, which forked processes share.
class Rig : public AddressSpace {
 public:
  static constexpr uint64_t kBase = 0x7000'0000'0000;

  explicit Rig(size_t bytes = 65536);
  ~Rig() override;
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;

  std::optional<Region> find(uint64_t address, std::string& why_not) const override;

  template <class T = uint32_t>
  T& at(size_t offset) const {
    return *reinterpret_cast<T*>(bytes_ + offset);
  }
  Launch launch(uint32_t blocks, uint32_t threads, uint64_t seed = 0) const;
  static std::optional<Fault> run(const std::string& module, const Launch& launch);
  std::optional<Fault> run(const std::string& body, uint32_t blocks = 1, uint32_t threads = 1, uint64_t seed = 0) const;

  bool has_atomics = true;
  std::shared_ptr<std::atomic<bool>> freed = std::make_shared<std::atomic<bool>>(false);

 private:
  size_t size_;
  std::byte* bytes_;
};

class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value);
  ~ScopedVariable();

 private:
  const char* name_;
  std::optional<std::string> before_;
};

// "" without a fault, else "race: ..." and so on.
std::string outcome(const std::optional<Fault>& fault);

}  // namespace gpusim::test
