// The simulated GPU, as the stand-in runtime sees it: it loads PTX and runs one grid at a time on the calling thread.
// Any number of threads and processes may run grids at once over the same memory.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gpusim {

// One allocation, as one device of this process sees it.
struct Region {
  uint64_t begin = 0;
  uint64_t end = 0;            // exactly as requested, so that an overrun by one byte shows
  std::byte* bytes = nullptr;  // where the simulator finds `begin`
  bool is_local = false;       // in this device's memory, and not a peer's or the host's
  bool has_atomics = true;     // read-modify-write works from this device
  // Keeps `bytes` mapped. A kernel must not use the region once `freed` is set.
  std::shared_ptr<const std::atomic<bool>> freed;
  bool is_on_host = false;  // atomics work there at least among the threads of one device
};

class AddressSpace {
 public:
  virtual ~AddressSpace() = default;
  // Any thread. If the device may not touch the address, `why_not` says so in a sentence.
  virtual std::optional<Region> find(uint64_t address, std::string& why_not) const = 0;
};

struct Dim {
  uint32_t x = 1, y = 1, z = 1;
};

struct Fault {
  enum Kind { kIllegalAddress, kMisaligned, kIllegalInstruction, kTrap, kRace, kDeadlock } kind;
  std::string text;  // names the kernel, block, thread and instruction
};

struct Parameter {
  size_t offset;
  size_t bytes;
};

struct Variable {
  std::string name;
  size_t bytes;
  std::vector<std::byte> initial;  // may be shorter; the rest is zero
};

struct Kernel;  // belongs to its Module

struct KernelInfo {
  std::vector<Parameter> parameters;
  size_t parameter_bytes = 0;
  size_t shared_bytes = 0;
  uint32_t most_threads = 1024;
};

struct Launch {
  Dim grid, block;
  size_t dynamic_shared_bytes = 0;
  std::span<const std::byte> parameters;
  std::span<const uint64_t> variables;  // device addresses, in the order of Module::variables()
  const AddressSpace* memory = nullptr;
  // Grids with the same value are on one GPU and in one process, so `.gpu` scope covers them.
  uint64_t scope_id = 0;
  uint64_t stream_id = 0;  // grids with the same value run one after another
  // A block runs only while it holds one of the device's places, which all grids of the process share.
  std::atomic<int>* free_places = nullptr;
  bool cooperative = false;  // takes all its places at once
  uint64_t seed = 0;
  const std::atomic<bool>* stop = nullptr;  // ends the grid early, without a fault
};

class Module {
 public:
  // Throws std::runtime_error for text that it cannot read. A kernel is decoded at its first launch.
  static std::unique_ptr<Module> load(std::string ptx);
  virtual ~Module() = default;

  virtual const Kernel* find(std::string_view name) const = 0;
  virtual const KernelInfo& info(const Kernel& kernel) const = 0;
  virtual std::span<const Variable> variables() const = 0;
  virtual std::vector<std::string> kernel_names() const = 0;
  // A line for each way to weaken the kernel: GPUSIM_WEAKEN=PART_OF_NAME:N,M applies two, counting from 0.
  // Throws std::runtime_error if the kernel cannot be decoded.
  virtual std::vector<std::string> ordering_sites(const Kernel& kernel) const = 0;
  // Returns when the grid has ended and its stores are visible everywhere.
  virtual std::optional<Fault> run(const Kernel& kernel, const Launch& launch) const = 0;
};

}  // namespace gpusim
