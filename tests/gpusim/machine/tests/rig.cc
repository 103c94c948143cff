#include "gpusim/machine/tests/rig.h"

#include <sys/mman.h>

namespace gpusim::test {

std::string module_with(const std::string& body, const std::string& outside) {
  return ".version 8.0\n.target sm_90\n.address_size 64\n" + outside + R"(
.visible .entry k(.param .u64 memory) {
  .reg .pred %p<10>; .reg .b16 %h<10>; .reg .b32 %r<10>, %t, %b; .reg .b64 %d<10>, %m;
  ld.param.u64 %m, [memory]; mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x;
)" + body +
         "\n}\n";
}

Rig::Rig(size_t bytes)
    : size_(bytes),
      bytes_(static_cast<std::byte*>(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0))) {
}

Rig::~Rig() { munmap(bytes_, size_); }

std::optional<Region> Rig::find(uint64_t address, std::string& why_not) const {
  if (address - kBase < size_) return Region{kBase, kBase + size_, bytes_, true, has_atomics, freed};
  why_not = "Nothing is there.";
  return {};
}

Launch Rig::launch(uint32_t blocks, uint32_t threads, uint64_t seed) const {
  Launch launch;
  launch.grid.x = blocks;
  launch.block.x = threads;
  launch.parameters = std::as_bytes(std::span(&kBase, 1));
  launch.memory = this;
  launch.seed = seed;
  return launch;
}

std::optional<Fault> Rig::run(const std::string& module, const Launch& launch) {
  const std::unique_ptr<Module> loaded = Module::load(module);
  return loaded->run(*loaded->find("k"), launch);
}

std::optional<Fault> Rig::run(const std::string& body, uint32_t blocks, uint32_t threads, uint64_t seed) const {
  return run(module_with(body), launch(blocks, threads, seed));
}

ScopedVariable::ScopedVariable(const char* name, const std::string& value) : name_(name) {
  if (const char* const before = std::getenv(name)) before_ = before;
  setenv(name, value.c_str(), 1);
}

ScopedVariable::~ScopedVariable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

std::string outcome(const std::optional<Fault>& fault) {
  constexpr const char* kKinds[] = {"illegal address", "misaligned", "illegal instruction", "trap", "race", "deadlock"};
  return fault ? kKinds[fault->kind] + (": " + fault->text) : "";
}

}  // namespace gpusim::test
