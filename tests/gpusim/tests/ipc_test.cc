// Device memory shared between two processes, neither of which is the other's parent.
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "gpusim/tests/kernels.h"
#include "gpusim/tests/process.h"

namespace gpusim::test {
namespace {

// One end of a connection between the processes.
struct Line {
  int socket;

  void send(const cudaIpcMemHandle_t& handle = {}) const {
    EXPECT_EQ(write(socket, &handle, sizeof handle), static_cast<ssize_t>(sizeof handle));
  }
  cudaIpcMemHandle_t receive() const {
    cudaIpcMemHandle_t handle = {};
    EXPECT_EQ(read(socket, &handle, sizeof handle), static_cast<ssize_t>(sizeof handle));
    return handle;
  }
};

using Side = std::function<void(Line)>;

// The importer gets one more message when the owner has exited.
void share(const Environment& owners, const Side& owner, const Environment& importers, const Side& importer) {
  int sockets[2];
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets), 0);
  Process importing(importers, [&] { importer({sockets[1]}); });
  simulate(owners, [&] { owner({sockets[0]}); });
  Line{sockets[0]}.send();
  const Ending ending = importing.wait();
  EXPECT_EQ(ending.status, 0) << ending.errors;
  for (const int socket : sockets) close(socket);
}

cudaIpcMemHandle_t handle_of(void* pointer) {
  cudaIpcMemHandle_t handle = {};
  EXPECT_OK(cudaIpcGetMemHandle(&handle, pointer));
  return handle;
}

int* open_handle(const cudaIpcMemHandle_t& handle, cudaError_t expected = cudaSuccess) {
  void* pointer = nullptr;
  EXPECT_EQ(cudaIpcOpenMemHandle(&pointer, handle, cudaIpcMemLazyEnablePeerAccess), expected);
  return static_cast<int*>(pointer);
}

// Of the host, behind this process's device memory.
size_t resident_bytes() {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    struct stat status = {};
    if (read_symlink(entry).string().starts_with("/memfd:gpusim") && stat(entry.path().c_str(), &status) == 0) {
      return status.st_blocks * 512;
    }
  }
  ADD_FAILURE() << "there is no memory file";
  return 0;
}

TEST(SimulatedIpc, ConnectsRunningKernelsOnGpusHiddenFromEachOther) {
  const auto owner = [](Line line) {
    auto* mailbox = reinterpret_cast<Mailbox*>(device_words(sizeof(Mailbox) / sizeof(int)));
    const cudaIpcMemHandle_t handle = handle_of(&mailbox->acknowledged);  // names all of the allocation
    open_handle(handle, cudaErrorDeviceUninitialized);
    line.send(handle);
    receive_messages(mailbox, Ordering::kSystem, nullptr);
    EXPECT_EQ(read_word(&mailbox->words[0]), Mailbox::kRounds);
    EXPECT_EQ(read_word(&mailbox->wrong_words), 0);
  };
  const auto importer = [](Line line) {
    send_messages(reinterpret_cast<Mailbox*>(open_handle(line.receive())), Ordering::kSystem, nullptr);
    EXPECT_OK(cudaDeviceSynchronize());
  };
  share({{"CUDA_VISIBLE_DEVICES", "1"}}, owner, {{"CUDA_VISIBLE_DEVICES", "0"}}, importer);
}

TEST(SimulatedIpc, OpensAreCountedForEachDevice) {
  const auto owner = [](Line line) {
    line.send(handle_of(device_words()));
    line.receive();
  };
  share({}, owner, {}, [](Line line) {
    const cudaIpcMemHandle_t handle = line.receive();
    EXPECT_OK(cudaSetDevice(1));
    int* on_other_device = open_handle(handle);
    EXPECT_OK(cudaSetDevice(0));
    int* word = open_handle(handle);
    EXPECT_NE(word, on_other_device);
    EXPECT_EQ(open_handle(handle), word);
    EXPECT_EQ(counts().open_ipc_mappings, 2);
    EXPECT_EQ(cudaFree(word), cudaErrorInvalidValue);
    EXPECT_OK(cudaIpcCloseMemHandle(word));
    EXPECT_EQ(read_word(word), 0);
    EXPECT_TRUE(Gate(new_stream()).holds_up([&] { EXPECT_OK(cudaIpcCloseMemHandle(word)); }));
    EXPECT_EQ(cudaIpcCloseMemHandle(word), cudaErrorInvalidValue);
    EXPECT_EQ(counts().open_ipc_mappings, 1);
    open_handle({}, cudaErrorInvalidValue);
    line.send();
  });
}

TEST(SimulatedIpc, AMappingOutlivesTheAllocationAndItsOwner) {
  const auto owner = [](Line line) {
    int* word = device_words();
    append_digit(word, 4);
    EXPECT_OK(cudaDeviceSynchronize());
    line.send(handle_of(word));
    line.receive();
    EXPECT_OK(cudaFree(word));
    EXPECT_EQ(device_words(), word);
    line.send();
    line.receive();
  };
  share({}, owner, {}, [](Line line) {
    const cudaIpcMemHandle_t handle = line.receive();
    int* word = open_handle(handle);
    line.send();
    line.receive();
    EXPECT_EQ(read_word(word), 4);
    EXPECT_OK(cudaSetDevice(1));
    open_handle(handle, cudaErrorInvalidResourceHandle);
    line.send();
    line.receive();
    open_handle(handle, cudaErrorInvalidResourceHandle);
    EXPECT_OK(cudaSetDevice(0));
    append_digit(word, 2);
    EXPECT_EQ(read_word(word), 42);
  });
}

TEST(SimulatedIpc, TheHostsPagesAreFewAndGoBackAfterTheLastUse) {
  const auto owner = [](Line line) {
    void* large = nullptr;
    EXPECT_OK(cudaMalloc(&large, size_t{1} << 30));
    EXPECT_OK(cudaMemset(large, 0, size_t{1} << 29));
    line.send(handle_of(large));
    line.receive();
    EXPECT_OK(cudaFree(large));
    EXPECT_THAT(resident_bytes(), testing::AllOf(testing::Gt(0), testing::Lt(16 << 20)));
    line.send();
    line.receive();
    EXPECT_OK(cudaFree(device_words()));
    EXPECT_EQ(resident_bytes(), 0);
  };
  share({}, owner, {}, [](Line line) {
    int* words = open_handle(line.receive());
    line.send();
    line.receive();
    EXPECT_OK(cudaIpcCloseMemHandle(words));
    line.send();
  });
}

TEST(SimulatedIpc, IsAsHostileAsTheSettingSays) {
  struct Case {
    const char* mode;
    int importer;  // the owner is on GPU 1
    cudaError_t opening;
    int stored;
  };
  for (const Case& c : {Case{"none", 0, cudaErrorPeerAccessUnsupported, 0}, Case{"none", 1, cudaSuccess, 7},
                        Case{"one-way", 0, cudaSuccess, 7}, Case{"one-way", 2, cudaErrorPeerAccessUnsupported, 0},
                        Case{"lossy", 0, cudaSuccess, 0}, Case{"lossy", 1, cudaSuccess, 7},
                        Case{"no-ipc", 1, cudaErrorNotSupported, 0}}) {
    SCOPED_TRACE(std::string(c.mode) + " from GPU " + std::to_string(c.importer));
    const auto owner = [&](Line line) {
      EXPECT_OK(cudaSetDevice(1));
      int* word = device_words();
      line.send(handle_of(word));
      line.receive();
      EXPECT_EQ(read_word(word), c.stored);
    };
    share({}, owner, {{"GPUSIM_PEER", c.mode}, {"GPUSIM_DEVICES", "3"}}, [&](Line line) {
      EXPECT_OK(cudaSetDevice(c.importer));
      if (int* word = open_handle(line.receive(), c.opening)) append_digit(word, 7);
      EXPECT_OK(cudaDeviceSynchronize());
      line.send();
    });
  }
}

}  // namespace
}  // namespace gpusim::test
