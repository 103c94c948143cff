// One connection over UCX, by active messages.
//
// Each has a worker of its own. So it needs no lock in any thread mode, and closing it cannot disturb another: UCX
// pairs the endpoints of two workers by the order of their creation.
#pragma once

#include <ucp/api/ucp.h>

#include <map>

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
  struct Header {
    uint64_t password;  // the receiver's, which only the authenticated peer has seen
    uint64_t tag;
    uint64_t received;  // by the sender so far
    uint64_t number;    // kReceipt if that count is all there is
  };
  struct Send {
    Header header;
    const void* data;
    size_t bytes;
    void* request = nullptr;  // null once finished
  };
  struct Receive {
    void* buffer;
    size_t capacity;
    bool is_matched = false;
    void* request = nullptr;
    sennit_transport_arrival arrival{};
  };
  // A message whose data UCX still holds.
  struct Held {
    sennit_transport_arrival arrival;
    void* descriptor;
  };
  struct DestroyWorker {
    void operator()(ucp_worker_h worker) const { ucp_worker_destroy(worker); }
  };

  ucs_status_t on_message(const Header& header, void* data, size_t bytes, uint64_t attributes);
  void* start_send(const Header& header, const void* data, size_t bytes) const;
  void advance();
  void match_held();

  sennit_transport_progress& progress_;
  const uint64_t password_;
  uint64_t peer_password_ = 0;
  std::unique_ptr<ucp_worker, DestroyWorker> worker_;
  ucp_ep_h endpoint_ = nullptr;
  ucs_status_t failure_ = UCS_OK;
  net::Operations<Send> sends_;
  net::Operations<Receive> receives_;
  std::map<uint64_t, Held> held_;  // by number: they may overtake each other
  uint64_t started_ = 0;           // sends
  uint64_t peer_received_ = 0;
  uint64_t told_received_ = 0;
  Send receipt_{};
  void* flush_ = nullptr;
  bool is_flushing_ = false;
};

}  // namespace sennit::ucx
