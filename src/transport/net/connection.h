// Owns one connection of a transport, with its registrations.
#pragma once

#include <functional>
#include <memory>

#include "base/descriptor.h"
#include "protocol/far_link.h"
#include "transport/net/catalogue.h"

namespace sennit::net {

inline constexpr uint64_t kDepth = SENNIT_TRANSPORT_DEPTH;

sennit_transport_memory host_memory(const std::byte* start, size_t bytes);
sennit_transport_memory part_of(sennit_transport_memory whole, size_t offset, size_t bytes);

// One thread at a time. Setting up throws. Later its first failure stays, and it does nothing more.
class Connection {
 public:
  // `socket` is for a transport that uses one.
  Connection(const Transport& of_transport, int on_device, Descriptor socket, std::string for_people);
  ~Connection();
  Connection(const Connection&) = delete;

  const std::string& address() const { return address_; }
  // Whether it has finished.
  bool connect(std::string_view peer_address);
  void* enrol(const sennit_transport_memory& memory);
  void forget(void* registration);
  // Holds memory that an unfinished operation may still touch, in place of any that it held.
  void keep(Mapping memory) { kept_ = std::move(memory); }

  void send(uint64_t tag, const std::byte* data, size_t bytes, void* registration);
  void receive(std::byte* buffer, size_t capacity, void* registration);
  void poll();
  // Whether closing would lose nothing more.
  bool drain();
  void join(FarLink::Vigil& vigil);

  const sennit_transport_progress& progress() const { return progress_; }
  bool is_busy() const { return progress_.sent < sends_ || progress_.received < receives_; }
  const std::string& trouble() const { return trouble_; }

  const Transport& transport;
  const int device;
  const std::string route;  // for people

 private:
  void note(sennit_status status);

  Descriptor socket_;
  Mapping kept_;
  sennit_transport_progress progress_{};
  void* handle_ = nullptr;
  std::string address_;
  std::vector<void*> registrations_;
  uint64_t sends_ = 0;
  uint64_t receives_ = 0;
  std::string trouble_;
};

// Polls until `is_done` holds, more and more gently. False if `must_stop` holds first.
bool poll_until(const std::function<bool()>& is_done, const std::function<bool()>& must_stop);

}  // namespace sennit::net
