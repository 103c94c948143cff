// Owners of the C API's handles. Each converts to its handle, so that tests read like plain uses of the API.
#pragma once

#include <cstddef>
#include <utility>

#include "sennit/sennit.h"
#include "support/status.h"

namespace sennit::test {

class Comm {
 public:
  Comm() = default;
  explicit Comm(sennit_comm comm) : comm_(comm) {}
  Comm(Comm&& other) noexcept : comm_(other.release()) {}
  ~Comm() { sennit_comm_destroy(comm_); }

  operator sennit_comm() const { return comm_; }
  // Where an init or a split stores its result.
  sennit_comm* out() { return &comm_; }
  sennit_comm release() { return std::exchange(comm_, nullptr); }

  int rank() const {
    int rank = -1;
    EXPECT_OK(sennit_comm_rank(comm_, &rank));
    return rank;
  }
  int size() const {
    int size = -1;
    EXPECT_OK(sennit_comm_size(comm_, &size));
    return size;
  }
  sennit_comm_info info() const {
    sennit_comm_info info = {sizeof info, 0, "", "", "", 0, 0, 0};
    EXPECT_OK(sennit_comm_get_info(comm_, &info));
    return info;
  }

 private:
  sennit_comm comm_ = nullptr;
};

class HostStream {
 public:
  HostStream() { EXPECT_OK(sennit_host_stream_create(&stream_)); }
  HostStream(const HostStream&) = delete;
  ~HostStream() { sennit_host_stream_destroy(stream_); }

  operator sennit_host_stream() const { return stream_; }
  operator sennit_stream() const { return sennit_on_host_stream(stream_); }

 private:
  sennit_host_stream stream_ = nullptr;
};

// Memory from sennit_mem_alloc, registered with a communicator that outlives it. Making one is collective.
class Window {
 public:
  Window(sennit_comm comm, size_t bytes) : comm_(comm) {
    EXPECT_OK(sennit_mem_alloc(&memory_, bytes));
    EXPECT_OK(sennit_window_register(comm, memory_, bytes, &window_));
  }
  Window(const Window&) = delete;
  ~Window() {
    EXPECT_OK(sennit_window_deregister(comm_, window_));
    EXPECT_OK(sennit_mem_free(memory_));
  }

  template <typename Element>
  Element* as() const {
    return static_cast<Element*>(memory_);
  }

 private:
  sennit_comm comm_;
  void* memory_ = nullptr;
  sennit_window window_ = nullptr;
};

inline sennit_config config_with(const char* algorithm, const char* protocol = nullptr) {
  sennit_config config = sennit_default_config();
  config.algorithm = algorithm;
  config.protocol = protocol;
  return config;
}

inline sennit_config config_with_timeout(double seconds) {
  sennit_config config = sennit_default_config();
  config.timeout_seconds = seconds;
  return config;
}

}  // namespace sennit::test
