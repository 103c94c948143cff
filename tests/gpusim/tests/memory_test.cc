// Memory within one process.
#include <cuda.h>

#include <algorithm>

#include "gpusim/tests/kernels.h"
#include "gpusim/tests/process.h"

namespace gpusim::test {
namespace {

std::vector<char> read_bytes(const void* bytes, size_t size) {
  std::vector<char> copy(size);
  EXPECT_OK(cudaMemcpy(copy.data(), bytes, size, cudaMemcpyDeviceToHost));
  return copy;
}

template <class Function>
Function* driver_function(const char* name) {
  void* function = nullptr;
#if CUDART_VERSION >= 12050
  EXPECT_OK(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault));
#else
  EXPECT_OK(cudaGetDriverEntryPoint(name, &function, cudaEnableDefault));
#endif
  return reinterpret_cast<Function*>(function);
}

TEST(SimulatedMemory, IsGarbageWhenNewEvenAtAReusedAddress) {
  simulate([] {
    int* first = device_words(1000);
    EXPECT_OK(cudaFree(first));
    EXPECT_EQ(cudaFree(first), cudaErrorInvalidValue);
    void* second = nullptr;
    EXPECT_OK(cudaMalloc(&second, 4000));
    EXPECT_EQ(second, first);
    const auto bytes = read_bytes(second, 4000);
    EXPECT_LT(std::count(bytes.begin(), bytes.end(), 0), 100);
  });
}

TEST(SimulatedMemory, IsLimitedAndCounted) {
  simulate({{"GPUSIM_MEMORY_MIB", "10"}}, [] {
    void* device = nullptr;
    void* more = nullptr;
    EXPECT_OK(cudaMalloc(&device, 7 << 20));
    EXPECT_EQ(cudaMalloc(&more, 4 << 20), cudaErrorMemoryAllocation);
    EXPECT_EQ(cudaMalloc(&more, SIZE_MAX), cudaErrorMemoryAllocation);
    size_t free = 0, total = 0;
    EXPECT_OK(cudaMemGetInfo(&free, &total));
    EXPECT_EQ(free, 3 << 20);
    EXPECT_EQ(total, 10 << 20);
    int* pinned = pinned_word();
    EXPECT_EQ(counts().live_device_bytes, 7 << 20);
    EXPECT_EQ(counts().live_pinned_bytes, 4);
    EXPECT_EQ(cudaFree(pinned), cudaErrorInvalidValue);
    EXPECT_OK(cudaFreeHost(pinned));
    EXPECT_OK(cudaFree(device));
    const gpusim_counters end = counts();
    EXPECT_EQ(end.live_device_bytes + end.live_pinned_bytes, 0);
    EXPECT_EQ(end.device_allocations, 1);
    EXPECT_EQ(end.pinned_allocations, 1);
    EXPECT_EQ(end.synchronizations, 2);
  });
}

TEST(SimulatedMemory, ALargeMemsetToZeroChangesExactlyItsRange) {
  simulate([] {
    constexpr size_t kSize = 300'000, kBegin = 1001, kEnd = 290'003;
    char* bytes = reinterpret_cast<char*>(device_words(kSize / sizeof(int)));
    EXPECT_OK(cudaMemset(bytes, 9, kSize));
    EXPECT_OK(cudaMemset(bytes + kBegin, 0, kEnd - kBegin));
    EXPECT_EQ(cudaMemset(bytes + 1, 0, kSize), cudaErrorInvalidValue);
    std::vector<char> expected(kSize, 9);
    std::fill(&expected[kBegin], &expected[kEnd], 0);
    EXPECT_TRUE(read_bytes(bytes, kSize) == expected);
  });
}

TEST(SimulatedMemory, AsynchronousCopiesReadPageableMemoryAtOnceAndPinnedMemoryLate) {
  simulate([] {
    int* words = device_words(2);
    int pageable = 1;
    int* pinned = pinned_word();
    cudaStream_t stream = new_stream();
    Gate gate(stream);
    EXPECT_OK(cudaMemcpyAsync(&words[0], &pageable, sizeof(int), cudaMemcpyHostToDevice, stream));
    EXPECT_OK(cudaMemcpyAsync(&words[1], pinned, sizeof(int), cudaMemcpyHostToDevice, stream));
    pageable = *pinned = 2;
    int result[2] = {};
    EXPECT_TRUE(
        gate.holds_up([&] { EXPECT_OK(cudaMemcpyAsync(result, words, sizeof result, cudaMemcpyDefault, stream)); }));
    EXPECT_THAT(result, testing::ElementsAre(1, 2));
    EXPECT_EQ(cudaMemcpy(result, &pageable, sizeof(int), cudaMemcpyHostToDevice), cudaErrorInvalidValue);
  });
}

TEST(SimulatedMemory, FreeingWaitsForRunningWork) {
  simulate([] {
    int* device = device_words();
    int* pinned = pinned_word();
    static int registered[4];
    EXPECT_OK(cudaHostRegister(registered, sizeof registered, cudaHostRegisterDefault));
    EXPECT_EQ(cudaHostRegister(&registered[3], sizeof(int), 0), cudaErrorHostMemoryAlreadyRegistered);
    EXPECT_TRUE(Gate(new_stream()).holds_up([&] { EXPECT_OK(cudaFree(device)); }));
    EXPECT_TRUE(Gate(new_stream()).holds_up([&] { EXPECT_OK(cudaFreeHost(pinned)); }));
    EXPECT_TRUE(Gate(new_stream()).holds_up([&] { EXPECT_OK(cudaHostUnregister(registered)); }));
    EXPECT_EQ(cudaHostUnregister(registered), cudaErrorHostMemoryNotRegistered);
  });
}

TEST(SimulatedMemory, PointersAreDescribed) {
  simulate([] {
    EXPECT_OK(cudaSetDevice(1));
    int* device = device_words(10);
    void* managed = nullptr;
    EXPECT_OK(cudaMallocManaged(&managed, sizeof(int)));
    cudaPointerAttributes attributes = {};
    const auto type_of = [&](const void* pointer) {
      EXPECT_OK(cudaPointerGetAttributes(&attributes, pointer));
      return attributes.type;
    };
    EXPECT_EQ(type_of(&attributes), cudaMemoryTypeUnregistered);
    EXPECT_EQ(type_of(pinned_word()), cudaMemoryTypeHost);
    EXPECT_EQ(type_of(managed), cudaMemoryTypeManaged);
    EXPECT_EQ(type_of(device + 9), cudaMemoryTypeDevice);
    EXPECT_EQ(attributes.device, 1);

    auto* get_range = driver_function<decltype(cuMemGetAddressRange)>("cuMemGetAddressRange");
    auto* get_attribute = driver_function<decltype(cuPointerGetAttribute)>("cuPointerGetAttribute");
    const auto address = reinterpret_cast<CUdeviceptr>(device);
    CUdeviceptr base = 0;
    size_t size = 0;
    EXPECT_EQ(get_range(&base, &size, address + 39), CUDA_SUCCESS);
    EXPECT_EQ(base, address);
    EXPECT_EQ(size, 40);
    EXPECT_EQ(get_range(&base, &size, address + 40), CUDA_ERROR_NOT_FOUND);
    EXPECT_OK(cudaGetLastError());

    uint64_t old_id = 0, new_id = 0;
    EXPECT_EQ(get_attribute(&old_id, CU_POINTER_ATTRIBUTE_BUFFER_ID, address), CUDA_SUCCESS);
    EXPECT_OK(cudaFree(device));
    EXPECT_EQ(device_words(10), device);
    EXPECT_EQ(get_attribute(&new_id, CU_POINTER_ATTRIBUTE_BUFFER_ID, address), CUDA_SUCCESS);
    EXPECT_NE(new_id, old_id);
  });
}

TEST(SimulatedContexts, AThreadHasNoneUntilItUsesADevice) {
  simulate([] {
    auto* get_context = driver_function<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
    auto* set_context = driver_function<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
    auto* get_range = driver_function<decltype(cuMemGetAddressRange)>("cuMemGetAddressRange");
    CUcontext context = nullptr;
    EXPECT_EQ(get_context(&context), CUDA_SUCCESS);
    EXPECT_EQ(context, nullptr);
    EXPECT_OK(cudaSetDevice(1));
    const auto address = reinterpret_cast<CUdeviceptr>(device_words());
    EXPECT_EQ(get_context(&context), CUDA_SUCCESS);
    for (CUcontext current : {CUcontext{}, context}) {
      int device = -1;
      EXPECT_EQ(set_context(current), CUDA_SUCCESS);
      EXPECT_OK(cudaGetDevice(&device));
      EXPECT_EQ(device, current ? 1 : 0);
      EXPECT_EQ(get_range(nullptr, nullptr, address), current ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT);
    }
  });
}

TEST(SimulatedMemory, FromAPoolIsFreedInStreamOrderAndReachesNoPeer) {
  const std::string report = simulate([] {
    load_kernels();
    cudaStream_t stream = new_stream();
    void* pooled = nullptr;
    EXPECT_OK(cudaMallocAsync(&pooled, sizeof(int), stream));
    cudaIpcMemHandle_t handle;
    EXPECT_EQ(cudaIpcGetMemHandle(&handle, pooled), cudaErrorInvalidValue);
    Gate gate(stream);
    raise_flag(static_cast<int*>(pooled), stream);
    EXPECT_OK(cudaFreeAsync(pooled, stream));
    gate.open();
    EXPECT_OK(cudaStreamSynchronize(stream));
    EXPECT_EQ(counts().live_device_bytes, 0);

    EXPECT_OK(cudaMallocAsync(&pooled, sizeof(int), stream));
    EXPECT_OK(cudaSetDevice(1));
    EXPECT_OK(cudaDeviceEnablePeerAccess(0, 0));
    raise_flag(static_cast<int*>(pooled), nullptr);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
  });
  EXPECT_THAT(report, testing::HasSubstr("cudaMallocAsync"));
}

TEST(SimulatedPeers, AreAsHostileAsTheSettingSays) {
  struct Case {
    const char* mode;
    bool reaches_up, reaches_down;
    int stored;
  };
  for (const Case& c : {Case{"full", true, true, 7}, Case{"none", false, false, 0}, Case{"one-way", true, false, 7},
                        Case{"lossy", true, true, 0}}) {
    SCOPED_TRACE(c.mode);
    simulate({{"GPUSIM_PEER", c.mode}}, [&] {
      int up = -1, down = -1;
      EXPECT_OK(cudaDeviceCanAccessPeer(&up, 0, 1));
      EXPECT_OK(cudaDeviceCanAccessPeer(&down, 1, 0));
      EXPECT_EQ(up, c.reaches_up);
      EXPECT_EQ(down, c.reaches_down);
      EXPECT_OK(cudaSetDevice(1));
      int* word = device_words();
      EXPECT_OK(cudaSetDevice(0));
      EXPECT_EQ(cudaDeviceEnablePeerAccess(1, 0), c.reaches_up ? cudaSuccess : cudaErrorPeerAccessUnsupported);
      if (c.reaches_up) {
        EXPECT_EQ(cudaDeviceEnablePeerAccess(1, 0), cudaErrorPeerAccessAlreadyEnabled);
        append_digit(word, 7);
      }
      int* copy = device_words();
      EXPECT_OK(cudaMemcpyPeer(copy, 0, word, 1, sizeof(int)));
      EXPECT_EQ(read_word(copy), c.stored);
    });
  }
}

TEST(SimulatedPeers, OneGpusThreadsMayCountInHostMemory) {
  simulate([] {
    int* word = pinned_word();
    count_threads(word);
    EXPECT_OK(cudaDeviceSynchronize());
    EXPECT_EQ(*word, 128);
  });
}

TEST(SimulatedPeers, AndTheHostHaveNoAtomics) {
  for (const bool is_host : {false, true}) {
    simulate([&] {
      int supported = -1;
      EXPECT_OK(is_host ? cudaDeviceGetAttribute(&supported, cudaDevAttrHostNativeAtomicSupported, 1)
                        : cudaDeviceGetP2PAttribute(&supported, cudaDevP2PAttrNativeAtomicSupported, 1, 0));
      EXPECT_EQ(supported, 0);
      int* word = is_host ? pinned_word() : device_words();
      EXPECT_OK(cudaSetDevice(1));
      EXPECT_OK(cudaDeviceEnablePeerAccess(0, 0));
      add_atomically(word);
      EXPECT_NE(cudaDeviceSynchronize(), cudaSuccess);
    });
  }
}

}  // namespace
}  // namespace gpusim::test
