#include "gpusim/runtime/program.h"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <list>
#include <stdexcept>

#include "gpusim/runtime/call.h"
#include "gpusim/runtime/fat_binary.h"
#include "gpusim/runtime/settings.h"

namespace gpusim::runtime {
namespace {

struct Symbol {
  Program* program;
  std::string name;
};

struct Registry {
  std::list<Program> programs;
  std::map<const void*, Function> functions;
  std::map<const void*, Symbol> symbols;
};

Registry& registry() {
  static auto& instance = *new Registry;
  return instance;
}

// Registering does not start the runtime, since it happens before main.
void update_registry(const std::function<void(Registry&)>& change) {
  if (is_forked_child()) return;
  const std::lock_guard lock(runtime_lock());
  change(registry());
}

Program* program_of(void** handle) { return reinterpret_cast<Program*>(handle); }

const Module& module_of(Program& program) {
  if (program.module) return *program.module;
  try {
    auto ptx = newest_ptx(program.fat_binary, settings().architecture);
    require(ptx.has_value(), "the program has no PTX for GPUSIM_ARCH or earlier", cudaErrorNoKernelImageForDevice);
    program.architecture = ptx->architecture;
    program.module = Module::load(std::move(ptx->text));
  } catch (const std::runtime_error& error) {
    std::fprintf(stderr, "gpusim: cannot load the program's device code: %s\n", error.what());
    refuse(cudaErrorInvalidPtx, "the device code cannot be read");
  }
  return *program.module;
}

}  // namespace

Function& find_function(const void* handle) {
  const auto found = registry().functions.find(handle);
  require(found != registry().functions.end(), "the function is not a kernel", cudaErrorInvalidDeviceFunction);
  Function& function = found->second;
  if (!function.kernel) function.kernel = module_of(*function.program).find(function.name);
  require(function.kernel != nullptr, "the kernel is not in the PTX", cudaErrorInvalidDeviceFunction);
  return function;
}

const std::vector<AllocationPtr>& variables_on(Program& program, Device& device) {
  const auto declared = module_of(program).variables();
  auto& allocated = program.variables[device.ordinal];
  while (allocated.size() < declared.size()) {
    const Variable& variable = declared[allocated.size()];
    allocated.push_back(allocate(Allocation::kVariable, std::max<size_t>(variable.bytes, 1), device));
    fill_device_bytes(allocated.back()->bytes(), 0, variable.bytes);
    std::copy(variable.initial.begin(), variable.initial.end(), allocated.back()->bytes());
  }
  return allocated;
}

AllocationPtr find_variable(const void* host_symbol, Device& device) {
  const auto found = registry().symbols.find(host_symbol);
  require(found != registry().symbols.end(), "the symbol is not a device variable", cudaErrorInvalidSymbol);
  const auto& [program, name] = found->second;
  const auto declared = module_of(*program).variables();
  for (size_t i = 0; i < declared.size(); ++i) {
    if (declared[i].name == name) return variables_on(*program, device)[i];
  }
  refuse(cudaErrorInvalidSymbol, "the variable is not in the PTX");
}

void unload_programs_from(int device) {
  for (Program& program : registry().programs) program.variables.erase(device);
  for (auto& [handle, function] : registry().functions) {
    function.loaded_on.erase(device);
    function.dynamic_shared_limit.erase(device);
  }
}

// NOLINTBEGIN(bugprone-reserved-identifier): nvcc's generated code calls these names.
extern "C" {

void** __cudaRegisterFatBinary(void* fat_binary) {
  Program* program = nullptr;
  update_registry([&](Registry& all) {
    program = &all.programs.emplace_back();
    program->fat_binary = fat_binary;
  });
  return reinterpret_cast<void**>(program);
}

void __cudaRegisterFatBinaryEnd(void** /*handle*/) {}

char __cudaInitModule(void** /*handle*/) { return 1; }

// Its variables stay, as does its module for as long as a launch holds it: a kernel may still be running at exit.
void __cudaUnregisterFatBinary(void** handle) {
  update_registry([&](Registry& all) {
    const auto belongs = [&](const auto& entry) { return entry.second.program == program_of(handle); };
    std::erase_if(all.functions, belongs);
    std::erase_if(all.symbols, belongs);
    all.programs.remove_if([&](const Program& program) { return &program == program_of(handle); });
  });
}

void __cudaRegisterFunction(void** handle, const char* host_stub, char* /*device_function*/, const char* name,
                            int /*thread_limit*/, uint3* /*thread*/, uint3* /*block*/, dim3* /*block_size*/,
                            dim3* /*grid_size*/, int* /*warp_size*/) {
  update_registry([&](Registry& all) {
    Function function;
    function.program = program_of(handle);
    function.name = name;
    all.functions.emplace(host_stub, std::move(function));
  });
}

void __cudaRegisterVar(void** handle, char* host_symbol, char* /*device_address*/, const char* name, int /*is_extern*/,
                       size_t /*size*/, int /*is_constant*/, int /*is_global*/) {
  update_registry([&](Registry& all) { all.symbols.emplace(host_symbol, Symbol{program_of(handle), name}); });
}

cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* host_stub) {
  *kernel = static_cast<cudaKernel_t>(const_cast<void*>(host_stub));
  return cudaSuccess;
}
// NOLINTEND(bugprone-reserved-identifier)

cudaError_t cudaGetKernel(cudaKernel_t* kernelPtr, const void* entryFuncAddr) {
  return call([&] {
    find_function(entryFuncAddr);
    __cudaGetKernel(&non_null(kernelPtr), entryFuncAddr);
  });
}

cudaError_t cudaGetSymbolAddress(void** devPtr, const void* symbol) {
  return call([&] { non_null(devPtr) = find_variable(symbol, current_device())->pointer(); });
}

cudaError_t cudaGetSymbolSize(size_t* size, const void* symbol) {
  return call([&] { non_null(size) = find_variable(symbol, current_device())->size; });
}

}  // extern "C"
}  // namespace gpusim::runtime
