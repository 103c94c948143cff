// The RDMA ports of this machine, and what their connections share.
#pragma once

#include <infiniband/verbs.h>

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "sennit/transport.h"

namespace sennit::verbs {

template <auto destroy>
struct Destroy {
  template <class Object>
  void operator()(Object* object) const {
    destroy(object);
  }
};

// Throws "could not ACTION", and explains the limit on locked memory where that may be the cause.
[[noreturn]] void fail_verb(const std::string& action, int error_number);

// An open device. It is never closed. Any thread.
class Adapter {
 public:
  explicit Adapter(ibv_device* device);

  // Links that send from one window share its registration.
  ibv_mr* enrol(const sennit_transport_memory& memory);
  void forget(ibv_mr* region);
  // Takes the device's events. Throws if one has ended the device or this queue pair.
  void check_events(const ibv_qp* queue_pair);
  void forget_events(const ibv_qp* queue_pair);

  const std::string name;
  ibv_context* context = nullptr;
  ibv_pd* domain = nullptr;
  ibv_device_attr limits{};

 private:
  struct Shared {
    ibv_mr* region;
    int users;
  };

  std::mutex mutex_;
  std::map<std::tuple<void*, size_t, int>, Shared> regions_;  // by start, length and dma-buf
  std::map<const ibv_qp*, std::string> endings_;              // null stands for all
};

struct Port {
  // Those that are active, and that SENNIT_VERBS_DEVICES admits. Throws if there is none.
  static std::vector<Port> find_all();
  sennit_transport_device describe() const;
  bool is_roce() const { return attributes.link_layer == IBV_LINK_LAYER_ETHERNET; }
  bool is_active_now() const;

  std::shared_ptr<Adapter> adapter;
  uint8_t number;
  ibv_port_attr attributes;
  ibv_gid_entry gid;
  uint8_t service_level;
  uint8_t traffic_class;
  uint16_t pkey_index;
  uint8_t ack_timeout;
  uint8_t retries;
};

}  // namespace sennit::verbs
