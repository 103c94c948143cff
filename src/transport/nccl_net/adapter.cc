// A plug-in's connections go one way, and its messages have no room for a tag. So a connection here is two of them, and
// a message is two: a header, and the data.
#include "transport/nccl_net/adapter.h"

#include <cstring>
#include <optional>

#include "base/descriptor.h"
#include "base/process.h"
#include "transport/nccl_net/plugin.h"
#include "transport/net/boundary.h"

namespace sennit::nccl_net {
namespace {

struct Started {
  std::optional<Plugin> plugin;
  std::vector<Plugin::Device> devices;
};

class Duplex {
 public:
  explicit Duplex(const sennit_transport_path& path)
      : plugin_(per_process<Started>().plugin.value()),
        device_(per_process<Started>().devices.at(path.device).number),
        progress_(*path.progress),
        headers_(Mapping::private_memory(2 * SENNIT_TRANSPORT_DEPTH * sizeof(sennit_transport_arrival))),
        listener_(plugin_.listen(device_, own_handle_)) {}
  ~Duplex() {
    if (of_headers_ != nullptr) deregister_memory(of_headers_);
    plugin_.close(sender_, receiver_, listener_);
  }
  Duplex(const Duplex&) = delete;

  std::string address() const { return {own_handle_.data(), own_handle_.size()}; }

  bool connect(const void* address, size_t bytes) {
    if (bytes != sizeof(Handle)) fail(SENNIT_ERROR_MISMATCH, "the peer's address has {} bytes", bytes);
    // The plug-in keeps its state in the handle between calls.
    if (!peer_handle_) std::memcpy(peer_handle_.emplace().data(), address, bytes);
    if (sender_ == nullptr) sender_ = plugin_.connect(device_, *peer_handle_);
    if (receiver_ == nullptr) receiver_ = plugin_.accept(listener_);
    if (sender_ == nullptr || receiver_ == nullptr) return false;
    plugin_.close(nullptr, nullptr, std::exchange(listener_, nullptr));
    const sennit_transport_memory memory{
        sizeof memory, headers_.data(), headers_.size(), SENNIT_TRANSPORT_HOST_MEMORY, -1, 0};
    register_memory(&memory, &of_headers_);
    return true;
  }

  void register_memory(const sennit_transport_memory* memory, void** registration) {
    auto both = std::make_unique<Registration>();
    both->is_on_gpu = memory->kind == SENNIT_TRANSPORT_CUDA_MEMORY;
    both->for_sending = plugin_.enrol(sender_, *memory);
    try {
      both->for_receiving = plugin_.enrol(receiver_, *memory);
    } catch (...) {
      plugin_.forget(sender_, both->for_sending);
      throw;
    }
    *registration = both.release();
  }
  void deregister_memory(void* registration) {
    const std::unique_ptr<Registration> both(static_cast<Registration*>(registration));
    plugin_.forget(sender_, both->for_sending);
    plugin_.forget(receiver_, both->for_receiving);
  }

  void send(uint64_t tag, const void* data, size_t bytes, void* registration) {
    header(true, sends_.count()) = {tag, bytes};
    sends_.add({const_cast<void*>(data), bytes, static_cast<Registration*>(registration)});
    begin_sends();
  }
  void receive(void* buffer, size_t capacity, void* registration) {
    receives_.add({buffer, capacity, static_cast<Registration*>(registration)});
    begin_receives();
  }

  void poll() {
    begin_receives();
    while (progress_.received < receives_begun_ / 2 && has_arrived(progress_.received)) {
      net::note_arrival(progress_, header(false, progress_.received));
    }
    begin_sends();
    while (progress_.sent < sends_begun_ / 2 && has_finished(sends_[progress_.sent])) ++progress_.sent;
  }

 private:
  struct Registration {
    void* for_sending = nullptr;
    void* for_receiving = nullptr;
    bool is_on_gpu = false;
  };
  struct Message {
    void* data;
    size_t bytes;
    const Registration* registration;
    void* requests[2] = {};  // null once finished
    bool is_flushed = false;
  };

  sennit_transport_arrival& header(bool of_send, uint64_t number) const {
    const size_t index = (of_send ? 0 : SENNIT_TRANSPORT_DEPTH) + number % SENNIT_TRANSPORT_DEPTH;
    return reinterpret_cast<sennit_transport_arrival*>(headers_.data())[index];
  }

  // `begun` counts halves of messages.
  template <class Begin>
  void begin(bool sending, net::Operations<Message>& messages, uint64_t& begun, const Begin& begin_half) {
    for (; begun < 2 * messages.count(); ++begun) {
      Message& message = messages[begun / 2];
      void*& request = message.requests[begun % 2];
      request = begun % 2 == 0 ? begin_half(&header(sending, begun / 2), sizeof(sennit_transport_arrival),
                                            *static_cast<Registration*>(of_headers_))
                               : begin_half(message.data, message.bytes, *message.registration);
      if (request == nullptr) return;
    }
  }
  void begin_sends() {
    begin(true, sends_, sends_begun_, [&](void* data, size_t bytes, const Registration& registration) {
      return plugin_.send(sender_, data, bytes, registration.for_sending);
    });
  }
  void begin_receives() {
    begin(false, receives_, receives_begun_, [&](void* data, size_t bytes, const Registration& registration) {
      return plugin_.receive(receiver_, data, bytes, registration.for_receiving);
    });
  }

  bool has_finished(Message& message) const {
    for (void*& request : message.requests) {
      if (request != nullptr && !plugin_.is_done(request)) return false;
      request = nullptr;
    }
    return true;
  }
  bool has_arrived(uint64_t number) {
    Message& message = receives_[number];
    if (!has_finished(message)) return false;
    const size_t bytes = std::min<size_t>(header(false, number).bytes, message.bytes);
    if (!message.registration->is_on_gpu || bytes == 0 || std::exchange(message.is_flushed, true)) return true;
    message.requests[0] = plugin_.flush(receiver_, message.data, bytes, message.registration->for_receiving);
    return has_finished(message);
  }

  const Plugin& plugin_;
  const int device_;
  sennit_transport_progress& progress_;
  Mapping headers_;  // of the sends, then of the receives
  Handle own_handle_{};
  std::optional<Handle> peer_handle_;
  void* listener_;
  void* sender_ = nullptr;
  void* receiver_ = nullptr;
  void* of_headers_ = nullptr;
  net::Operations<Message> sends_, receives_;
  uint64_t sends_begun_ = 0, receives_begun_ = 0;
};

sennit_status start(const sennit_transport_host* host, int32_t* device_count) {
  net::runtime_services = host;
  return net::explaining([&] {
    Started& started = per_process<Started>();
    started.devices = started.plugin.emplace().usable_devices();
    *device_count = static_cast<int32_t>(started.devices.size());
  });
}

void describe(int32_t device, sennit_transport_device* to) { *to = per_process<Started>().devices[device].description; }

}  // namespace

constinit const sennit_transport kTransport = net::table_of<Duplex>(0, start, describe);

}  // namespace sennit::nccl_net
