// A reliable queue pair, from its creation to its being ready to send.
#pragma once

#include "transport/verbs/port.h"

namespace sennit::verbs {

// Plain bytes.
struct QueuePairAddress {
  ibv_gid gid;
  uint32_t number;
  uint32_t first_packet;
  uint32_t longest_message;
  uint16_t lid;
  uint8_t mtu;
  uint8_t is_roce;
};

class QueuePair {
 public:
  QueuePair(const Port& port, ibv_cq* completions, ibv_qp_cap wanted);
  ~QueuePair();
  QueuePair(const QueuePair&) = delete;

  QueuePairAddress address() const;
  void connect(const QueuePairAddress& peer);
  void post(ibv_send_wr& request) const;

  ibv_qp* get() const { return pair_.get(); }
  const ibv_qp_cap& granted() const { return granted_; }

 private:
  void modify(ibv_qp_attr attributes, int mask, const char* action) const;

  const Port& port_;
  const uint32_t first_packet_;
  ibv_qp_cap granted_{};
  std::unique_ptr<ibv_qp, Destroy<ibv_destroy_qp>> pair_;
};

}  // namespace sennit::verbs
