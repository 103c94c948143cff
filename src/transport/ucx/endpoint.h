// One connection over UCX, by tagged messages that match in order whatever their tags.
//
// Each has a worker of its own. So it needs no lock in any thread mode, and closing it cannot disturb another: UCX
// pairs the endpoints of two workers by the order of their creation.
#pragma once

#include <ucp/api/ucp.h>

#include "transport/net/boundary.h"

namespace sennit::ucx {

// Throws unless the status is UCS_OK.
void check(ucs_status_t status, const char* action);

// Its methods are those of sennit_transport.
class Endpoint {
 public:
  Endpoint(ucp_context_h context, sennit_transport_progress& progress);
  ~Endpoint();
  Endpoint(const Endpoint&) = delete;

  std::string address() const;
  void connect(const void* peer_address, size_t bytes);
  void send(uint64_t tag, const void* data, size_t bytes, void* registration);
  void receive(void* buffer, size_t capacity, void* registration);
  void poll();
  bool watch(int32_t* descriptor, int16_t* events);
  bool drain();

 private:
  struct Send {
    uint64_t tag;
    const void* data;
    size_t bytes;
    void* request = nullptr;  // null once finished
  };
  struct Receive {
    void* request = nullptr;
    ucp_tag_recv_info_t info{};
  };
  struct DestroyWorker {
    void operator()(ucp_worker_h worker) const { ucp_worker_destroy(worker); }
  };

  void advance();
  void start_sends();

  sennit_transport_progress& progress_;
  // Tags travel mixed with their receiver's, so that a stranger at UCX's own ports cannot forge one that passes.
  const uint64_t password_;
  uint64_t peer_password_ = 0;
  std::unique_ptr<ucp_worker, DestroyWorker> worker_;
  ucp_ep_h endpoint_ = nullptr;
  ucs_status_t failure_ = UCS_OK;
  net::Operations<Send> sends_;
  net::Operations<Receive> receives_;
  uint64_t started_ = 0;  // sends
  void* marker_ = nullptr;
  void* flush_ = nullptr;
  bool is_flushing_ = false;
};

}  // namespace sennit::ucx
