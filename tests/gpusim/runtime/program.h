// The device code that programs register when they are loaded. Its PTX is read when it is first needed.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "gpusim/machine/machine.h"
#include "gpusim/runtime/memory.h"

namespace gpusim::runtime {

// One fat binary.
struct Program {
  const void* fat_binary = nullptr;
  std::shared_ptr<const Module> module;
  int architecture = 0;                                 // of its PTX
  std::map<int, std::vector<AllocationPtr>> variables;  // by device, in the module's order
};

struct Function {
  Program* program = nullptr;
  std::string name;
  const Kernel* kernel = nullptr;
  std::set<int> loaded_on;                     // devices
  std::map<int, size_t> dynamic_shared_limit;  // by device, where the program has set one

  const KernelInfo& info() const { return program->module->info(*kernel); }
};

// `handle` is the address of the kernel's host stub, which also serves as its cudaKernel_t.
Function& find_function(const void* handle);
// Allocates and initialises them at the first call for a device.
const std::vector<AllocationPtr>& variables_on(Program& program, Device& device);
AllocationPtr find_variable(const void* host_symbol, Device& device);
void unload_programs_from(int device);

}  // namespace gpusim::runtime
