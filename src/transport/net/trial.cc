#include "transport/net/trial.h"

#include <algorithm>

#include "base/error.h"
#include "base/process.h"
#include "base/wait.h"

namespace sennit::net {
namespace {

// Longer than any message that a transport would copy in some other way.
constexpr size_t kTrialBytes = 2048;

void paint(std::byte* data, uint64_t seed) {
  for (size_t i = 0; i < kTrialBytes; ++i) data[i] = static_cast<std::byte>((seed >> i % 8 * 8) + i / 8);
}

void require_painted(const std::byte* data, uint64_t seed, const char* complaint) {
  std::byte expected[kTrialBytes];
  paint(expected, seed);
  if (!std::equal(expected, expected + kTrialBytes, data)) throw Error(SENNIT_ERROR_SYSTEM, complaint);
}

void finish_trial(std::initializer_list<Connection*> ends, const std::function<bool()>& must_stop) {
  const auto is_done = [&] {
    for (Connection* end : ends) {
      end->poll();
      if (end->is_busy() && !end->trouble().empty()) throw Error(SENNIT_ERROR_SYSTEM, end->trouble());
    }
    return std::ranges::none_of(ends, &Connection::is_busy);
  };
  if (!poll_until(is_done, must_stop)) {
    throw Error(SENNIT_ERROR_TIMEOUT, "a test message did not arrive");
  }
}

}  // namespace

void try_registering(Connection& connection, size_t bytes) {
  const Mapping memory = Mapping::private_memory(bytes);
  connection.forget(connection.enrol(host_memory(memory.data(), bytes)));
}

void try_connection(Connection& connection, uint64_t own_seed, uint64_t peer_seed,
                    const std::function<bool()>& must_stop) {
  Mapping memory = Mapping::private_memory(2 * kTrialBytes);
  std::byte *out = memory.data(), *in = out + kTrialBytes;
  void* registration = connection.enrol(host_memory(out, memory.size()));
  connection.keep(std::move(memory));
  paint(out, own_seed);
  connection.receive(in, kTrialBytes, registration);
  connection.send(0, out, kTrialBytes, registration);
  finish_trial({&connection}, must_stop);
  require_painted(in, peer_seed, "a test message came with wrong data");
  connection.forget(registration);
  connection.keep({});
}

void try_gpu_memory(const Transport& transport, int device, const sennit_transport_memory& memory,
                    const std::function<void(void* to, const void* from, size_t bytes)>& download) {
  const Mapping on_host = Mapping::private_memory(3 * kTrialBytes);
  std::byte *out = on_host.data(), *in = out + kTrialBytes, *seen = in + kTrialBytes;
  auto* on_gpu = static_cast<std::byte*>(memory.start);
  Connection host_end(transport, device, {}, "to itself"), gpu_end(transport, device, {}, "to itself");
  bool host_is_connected = false, gpu_is_connected = false;
  const auto connect = [&] {
    host_is_connected = host_is_connected || host_end.connect(gpu_end.address());
    gpu_is_connected = gpu_is_connected || gpu_end.connect(host_end.address());
    return host_is_connected && gpu_is_connected;
  };
  const auto is_late = [deadline = now_seconds() + 3 * kSecondsForATrial] { return now_seconds() > deadline; };
  if (!poll_until(connect, is_late)) {
    throw Error(SENNIT_ERROR_TIMEOUT, "it cannot connect to itself");
  }
  void *of_host = host_end.enrol(host_memory(out, on_host.size())), *of_gpu = gpu_end.enrol(memory);
  const uint64_t seed = Token::random().low;
  paint(out, seed);
  gpu_end.receive(on_gpu, kTrialBytes, of_gpu);
  host_end.send(0, out, kTrialBytes, of_host);
  finish_trial({&host_end, &gpu_end}, is_late);
  download(seen, on_gpu, kTrialBytes);
  require_painted(seen, seed, "a test's write to the GPU was lost. Check for PCIe ACS or an IOMMU");
  host_end.receive(in, kTrialBytes, of_host);
  gpu_end.send(0, on_gpu, kTrialBytes, of_gpu);
  finish_trial({&host_end, &gpu_end}, is_late);
  require_painted(in, seed, "a test read wrong data from the GPU. Check for PCIe ACS or an IOMMU");
}

}  // namespace sennit::net
