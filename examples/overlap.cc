// Data-parallel training in miniature: a host stream averages each layer's gradients while this thread computes the
// next layer's. The gradients live in a window, so that peers read them without a copy.
//
//   c++ -std=c++20 overlap.cc $(pkg-config --cflags --libs sennit) -o overlap
//   sennit run -n 4 -- ./overlap
#include <sennit/sennit.hpp>

#include <algorithm>
#include <cstdio>
#include <span>

constexpr int kLayers = 8;
constexpr size_t kLayerSize = 1 << 16;

int main() try {
  auto comm = sennit::Communicator::from_env();
  sennit::Window<float> gradients(comm, kLayers * kLayerSize);
  const auto layer = [&](int index) { return std::span(gradients).subspan(index * kLayerSize, kLayerSize); };

  sennit::HostStream stream;  // declared after the window, so that it finishes before the window is freed
  for (int i = 0; i < kLayers; ++i) {
    std::ranges::fill(layer(i), static_cast<float>(i + 2 * comm.rank()));
    comm.all_reduce(layer(i), layer(i), SENNIT_AVG, stream);
  }
  stream.synchronize();

  size_t wrong = 0;
  for (int i = 0; i < kLayers; ++i) {
    wrong += kLayerSize - std::ranges::count(layer(i), static_cast<float>(i + comm.size() - 1));
  }
  std::printf("rank %d of %d: %zu wrong\n", comm.rank(), comm.size(), wrong);
  return wrong == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
