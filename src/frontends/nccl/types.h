// NCCL's binary interface: its constants and layouts. tests/nccl holds them against NVIDIA's header.
#pragma once

#include <climits>
#include <cstddef>
#include <cstdint>

struct CUstream_st;
struct CUevent_st;

namespace sennit::nccl {

// The newest release of which every call in nccl.h is served.
inline constexpr int kVersion = 22809;

enum Result : int {
  kSuccess = 0,
  kCudaError = 1,
  kSystemError = 2,
  kInternalError = 3,
  kInvalidArgument = 4,
  kInvalidUsage = 5,
  kRemoteError = 6,
  kInProgress = 7
};

// Below these counts, types and operations have Sennit's numbers.
enum DataType : int { kTypeCount = 12 };
enum Op : int { kOpCount = 5 };
enum Residence : int { kScalarOnDevice = 0, kScalarOnHost = 1 };
enum MemoryStat : int { kSuspendableBytes = 0, kIsSuspended = 1, kPersistentBytes = 2, kTotalBytes = 3 };

inline constexpr int kUnset = INT_MIN;
inline constexpr int kNoColor = -1;
inline constexpr int kShrinkAbort = 1;

class Communicator;
struct Window;
using Stream = CUstream_st*;

struct UniqueId {
  char bytes[128];
};

// How each struct that may grow begins. Fields past `size` are absent.
struct Preamble {
  size_t size;
  unsigned magic;
  unsigned version;
};
inline constexpr unsigned kMagic = 0xcafebeef;
inline constexpr unsigned kSimInfoMagic = 0x74685283;

// Later releases append only hints for NCCL's own kernels.
struct Config {
  Preamble preamble{sizeof(Config), kMagic, kVersion};
  int blocking = kUnset;
  int cluster_size = kUnset;
  int fewest_blocks = kUnset;
  int most_blocks = kUnset;
  const char* network = nullptr;
  int split_shares = kUnset;
  int traffic_class = kUnset;
  const char* name = nullptr;
};

struct CallConfig {
  Preamble preamble{sizeof(CallConfig), kMagic, kVersion};
  void* extensions = nullptr;
  int block_hints[4] = {kUnset, kUnset, kUnset, kUnset};
  const char* algorithms = nullptr;
  int insists_on_algorithms = 1;
  int block_policy = kUnset;
  uint64_t profiler_tag = 0;
  CUevent_st* launch_event = nullptr;
};

struct EncryptionConfig {
  Preamble preamble{sizeof(EncryptionConfig), kMagic, kVersion};
  int mode = 0;  // none
  const char* key = nullptr;
};

struct SimInfo {
  Preamble preamble{sizeof(SimInfo), kSimInfoMagic, kVersion};
  float microseconds = -1;  // unknown
};

struct Team {
  int size;
  int rank;
  int stride;
};

}  // namespace sennit::nccl
