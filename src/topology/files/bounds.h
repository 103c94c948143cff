// What a topology may not exceed. Each is well above any real machine, and together they bound time and memory.
#pragma once

#include <cstddef>

namespace sennit::topo {

inline constexpr size_t kMostFileBytes = size_t{16} << 20;
inline constexpr size_t kMostFileItems = 500'000;  // XML tags or JSON values
inline constexpr size_t kMostAttributes = 64;
inline constexpr size_t kMostAttributeBytes = 65536;
inline constexpr int kMostNesting = 64;
inline constexpr int kMostNodes = 4096;  // and as many ports
inline constexpr int kMostGpus = 128;
inline constexpr int kMostCpus = 8192;  // hardware threads: Linux's own limit
inline constexpr int kMostMatrixRows = 512;
inline constexpr int kMostLanes = 256;
inline constexpr int kMostGpuIndex = 9999;
inline constexpr double kMostGbps = 10'000;
inline constexpr double kLeastGbps = 1e-4;

}  // namespace sennit::topo
