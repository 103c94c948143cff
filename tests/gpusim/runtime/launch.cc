// Launching kernels, and what a program may ask about one.
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <span>

#include "gpusim/runtime/program.h"
#include "gpusim/runtime/settings.h"
#include "gpusim/runtime/stream.h"

namespace gpusim::runtime {
namespace {

// What stands between <<< and >>>.
struct Configuration {
  dim3 grid, block;
  size_t shared_bytes;
  cudaStream_t stream;
};

// A stack, because the arguments of one launch may make another. An array, because exit handlers may launch.
thread_local Configuration pushed_configurations[16];
thread_local size_t pushed_count = 0;

// A launch with copies of its arguments, which a graph may run many times.
struct Grid {
  std::shared_ptr<const Module> module;
  const Kernel* kernel = nullptr;
  Device* device = nullptr;
  Launch launch;
  std::vector<std::byte> parameters;
  std::vector<uint64_t> variables;
  std::atomic<uint64_t> runs = 0;
};

cudaError_t error_for(Fault::Kind kind) {
  switch (kind) {
    case Fault::kIllegalAddress:
      return cudaErrorIllegalAddress;
    case Fault::kMisaligned:
      return cudaErrorMisalignedAddress;
    case Fault::kIllegalInstruction:
      return cudaErrorIllegalInstruction;
    case Fault::kDeadlock:
      return cudaErrorLaunchTimeout;
    default:
      return cudaErrorLaunchFailure;
  }
}

uint64_t mix(uint64_t seed, uint64_t value) {
  const uint64_t product = (seed + value + 1) * 0x9e3779b97f4a7c15;
  return product ^ (product >> 29);
}

void run_grid(Grid& grid) {
  if (stopping()) return;
  const DeviceView memory(*grid.device);
  Launch launch = grid.launch;
  launch.parameters = grid.parameters;
  launch.variables = grid.variables;
  launch.memory = &memory;
  launch.seed = mix(launch.seed, grid.runs++);
  try {
    if (const auto fault = grid.module->run(*grid.kernel, launch))
      report_fault(error_for(fault->kind), fault->text.c_str());
  } catch (const std::exception& error) {
    report_fault(cudaErrorLaunchFailure, error.what());
  }
}

uint64_t volume(dim3 size) { return uint64_t{size.x} * size.y * size.z; }

size_t dynamic_shared_limit(const Function& function) {
  const auto set = function.dynamic_shared_limit.find(current_device().ordinal);
  if (set != function.dynamic_shared_limit.end()) return set->second;
  return kDefaultSharedBytes - std::min(kDefaultSharedBytes, function.info().shared_bytes);
}

void check_shape(const Function& function, const Configuration& shape, bool is_cooperative) {
  const auto within = [](dim3 size, unsigned x, unsigned y, unsigned z) {
    return size.x - 1 < x && size.y - 1 < y && size.z - 1 < z;
  };
  require(within(shape.grid, INT_MAX, kMostGridHeight, kMostGridHeight) &&
              within(shape.block, kMostThreadsInBlock, kMostThreadsInBlock, kMostBlockDepth) &&
              volume(shape.block) <= kMostThreadsInBlock,
          "the grid or the block is empty or too large", cudaErrorInvalidConfiguration);
  require(volume(shape.block) <= function.info().most_threads, "the block exceeds the kernel's launch bounds");
  require(shape.shared_bytes <= dynamic_shared_limit(function), "it asks for too much shared memory");
  require(!is_cooperative || volume(shape.grid) <= static_cast<uint64_t>(settings().multiprocessors),
          "it has more blocks than GPUSIM_SMS", cudaErrorCooperativeLaunchTooLarge);
}

std::shared_ptr<Grid> prepare_grid(const Function& function, const Configuration& shape, void** arguments) {
  Device& device = current_device();
  const KernelInfo& info = function.info();
  auto grid = std::make_shared<Grid>();
  grid->module = function.program->module;
  grid->kernel = function.kernel;
  grid->device = &device;
  grid->parameters.resize(info.parameter_bytes);
  for (size_t i = 0; i < info.parameters.size(); ++i) {
    require(arguments && arguments[i], "an argument of the kernel is missing");
    std::memcpy(grid->parameters.data() + info.parameters[i].offset, arguments[i], info.parameters[i].bytes);
  }
  for (const AllocationPtr& variable : variables_on(*function.program, device))
    grid->variables.push_back(variable->begin);

  static const uint64_t process = getpid();
  Launch& launch = grid->launch;
  launch.grid = {shape.grid.x, shape.grid.y, shape.grid.z};
  launch.block = {shape.block.x, shape.block.y, shape.block.z};
  launch.dynamic_shared_bytes = shape.shared_bytes;
  launch.scope_id = process << 8 | device.gpu;
  launch.free_places = &device.free_places;
  launch.seed = mix(mix(mix(0, settings().seed), device.gpu), device.launches++);
  launch.stop = &stopping();
  return grid;
}

void launch_kernel(const void* handle, const Configuration& shape, void** arguments, bool is_cooperative) {
  const int device = current_device().ordinal;
  const StreamPtr stream = find_stream(shape.stream);
  require(stream->device == device, "the stream is of another device than the current one",
          cudaErrorInvalidResourceHandle);
  Function& function = find_function(handle);
  check_shape(function, shape, is_cooperative);
  if (settings().lazy_loading && !function.loaded_on.contains(device) && !stream->captured.capture) {
    ++counters().synchronizations;
    wait_for(running_kernels(device));
  }
  function.loaded_on.insert(device);

  const auto grid = prepare_grid(function, shape, arguments);
  grid->launch.stream_id = stream->id;
  grid->launch.cooperative = is_cooperative;
  const Work::Kind kind = is_cooperative ? Work::kCooperativeKernel : Work::kKernel;
  const TaskPtr task = submit(*stream, {.kind = kind, .body = [grid] { run_grid(*grid); }});
  if (settings().blocking_launches) wait_for({task});
}

Function& load_function(const void* handle) {
  Function& function = find_function(handle);
  function.loaded_on.insert(current_device().ordinal);
  return function;
}

}  // namespace

extern "C" {

cudaError_t cudaLaunchKernel(const void* func, dim3 gridDim, dim3 blockDim, void** args, size_t sharedMem,
                             cudaStream_t stream) {
  return call([&] { launch_kernel(func, {gridDim, blockDim, sharedMem, stream}, args, false); });
}

cudaError_t cudaLaunchCooperativeKernel(const void* func, dim3 gridDim, dim3 blockDim, void** args, size_t sharedMem,
                                        cudaStream_t stream) {
  return call([&] { launch_kernel(func, {gridDim, blockDim, sharedMem, stream}, args, true); });
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* func, void** args) {
  return call([&] {
    const cudaLaunchConfig_t& given = non_null(config);
    bool is_cooperative = false;
    for (const cudaLaunchAttribute& attribute : std::span(given.attrs, given.numAttrs)) {
      switch (attribute.id) {
        case cudaLaunchAttributeCooperative:
          is_cooperative = attribute.val.cooperative != 0;
          break;
        case cudaLaunchAttributeIgnore:  // these only affect speed
        case cudaLaunchAttributeAccessPolicyWindow:
        case cudaLaunchAttributePriority:
        case cudaLaunchAttributeMemSyncDomain:
        case cudaLaunchAttributeMemSyncDomainMap:
          break;
        default:
          refuse(cudaErrorNotSupported, "the simulator does not have this launch attribute");
      }
    }
    launch_kernel(func, {given.gridDim, given.blockDim, given.dynamicSmemBytes, given.stream}, args, is_cooperative);
  });
}

// NOLINTBEGIN(bugprone-reserved-identifier): nvcc's generated code calls these names.
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
  if (pushed_count == std::size(pushed_configurations)) return calling_thread().last_error = cudaErrorNotSupported;
  pushed_configurations[pushed_count++] = {grid, block, shared_bytes, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes, void* stream) {
  if (pushed_count == 0) return calling_thread().last_error = cudaErrorMissingConfiguration;
  const Configuration& top = pushed_configurations[--pushed_count];
  *grid = top.grid;
  *block = top.block;
  *shared_bytes = top.shared_bytes;
  *static_cast<cudaStream_t*>(stream) = top.stream;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                               cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}
// NOLINTEND(bugprone-reserved-identifier)

// Registers and local memory are decided by ptxas, so they are left at zero.
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attr, const void* func) {
  return call([&] {
    const Function& function = load_function(func);
    non_null(attr) = {};
    attr->sharedSizeBytes = function.info().shared_bytes;
    attr->maxThreadsPerBlock = static_cast<int>(function.info().most_threads);
    attr->maxDynamicSharedSizeBytes = static_cast<int>(dynamic_shared_limit(function));
    attr->ptxVersion = function.program->architecture;
    attr->binaryVersion = settings().architecture;
  });
}

cudaError_t cudaFuncSetAttribute(const void* func, cudaFuncAttribute attr, int value) {
  return call([&] {
    Function& function = load_function(func);
    if (attr == cudaFuncAttributePreferredSharedMemoryCarveout) return;
    require(attr == cudaFuncAttributeMaxDynamicSharedMemorySize, "the simulator has no clusters",
            cudaErrorNotSupported);
    require(value >= 0 && value + function.info().shared_bytes <= most_shared_bytes(),
            "that is too much shared memory");
    function.dynamic_shared_limit[current_device().ordinal] = value;
  });
}

// A multiprocessor holds one block of any size, if it can hold it at all.
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* numBlocks, const void* func, int blockSize,
                                                                   size_t dynamicSMemSize, unsigned /*flags*/) {
  return call([&] {
    const Function& function = find_function(func);
    require(blockSize > 0, "the block is empty");
    non_null(numBlocks) = static_cast<uint32_t>(blockSize) <= function.info().most_threads &&
                          dynamicSMemSize <= dynamic_shared_limit(function);
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* numBlocks, const void* func, int blockSize,
                                                          size_t dynamicSMemSize) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(numBlocks, func, blockSize, dynamicSMemSize, 0);
}

}  // extern "C"
}  // namespace gpusim::runtime
