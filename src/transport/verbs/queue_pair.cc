#include "transport/verbs/queue_pair.h"

#include <algorithm>

#include "base/error.h"
#include "base/process.h"

namespace sennit::verbs {
namespace {

// 7 means for ever, and credits see to it that a receive is always posted.
constexpr uint8_t kNotReadyRetries = 6;
constexpr uint8_t kNotReadyTimer = 12;  // 0.64 ms

}  // namespace

QueuePair::QueuePair(const Port& port, ibv_cq* completions, ibv_qp_cap wanted)
    : port_(port), first_packet_(Token::random().low & 0xffffff) {
  // No query tells how much a device can inline.
  for (;; wanted.max_inline_data /= 2) {
    ibv_qp_init_attr attributes{nullptr, completions, completions, nullptr, wanted, IBV_QPT_RC, 0};
    pair_.reset(ibv_create_qp(port.adapter->domain, &attributes));
    granted_ = attributes.cap;
    if (pair_ != nullptr) break;
    if (wanted.max_inline_data == 0) fail_verb("create a queue pair on " + port.adapter->name, errno);
  }
  ibv_qp_attr initial{};
  initial.qp_state = IBV_QPS_INIT;
  initial.port_num = port.number;
  initial.pkey_index = port.pkey_index;
  initial.qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ;
  modify(initial, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS, "initialise a queue pair");
}

QueuePair::~QueuePair() {
  const ibv_qp* identity = pair_.get();
  pair_.reset();
  port_.adapter->forget_events(identity);
}

QueuePairAddress QueuePair::address() const {
  return {port_.gid.gid,        pair_->qp_num,
          first_packet_,        port_.attributes.max_msg_sz,
          port_.attributes.lid, static_cast<uint8_t>(port_.attributes.active_mtu),
          port_.is_roce()};
}

void QueuePair::connect(const QueuePairAddress& peer) {
  if ((peer.is_roce != 0) != port_.is_roce())
    throw Error(SENNIT_ERROR_UNSUPPORTED, "one is InfiniBand and one is RoCE");
  ibv_qp_attr receiving{};
  receiving.qp_state = IBV_QPS_RTR;
  receiving.path_mtu = std::min(port_.attributes.active_mtu, static_cast<ibv_mtu>(peer.mtu));
  receiving.dest_qp_num = peer.number;
  receiving.rq_psn = peer.first_packet;
  receiving.max_dest_rd_atomic = 1;
  receiving.min_rnr_timer = kNotReadyTimer;
  ibv_ah_attr& route = receiving.ah_attr;
  route.dlid = peer.lid;
  route.sl = port_.service_level;
  route.port_num = port_.number;
  if (port_.is_roce() || (port_.attributes.flags & IBV_QPF_GRH_REQUIRED) != 0 ||
      peer.gid.global.subnet_prefix != port_.gid.gid.global.subnet_prefix) {
    route.is_global = 1;
    route.grh = {peer.gid, 0, static_cast<uint8_t>(port_.gid.gid_index), 255, port_.traffic_class};
  }
  modify(receiving,
         IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
             IBV_QP_MIN_RNR_TIMER,
         "find a route to the peer's port");

  ibv_qp_attr sending{};
  sending.qp_state = IBV_QPS_RTS;
  sending.timeout = port_.ack_timeout;
  sending.retry_cnt = port_.retries;
  sending.rnr_retry = kNotReadyRetries;
  sending.sq_psn = first_packet_;
  sending.max_rd_atomic = 1;
  modify(sending,
         IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC,
         "ready a queue pair");
}

void QueuePair::post(ibv_send_wr& request) const {
  ibv_send_wr* refused = nullptr;
  if (const int error = ibv_post_send(pair_.get(), &request, &refused)) {
    throw Error(SENNIT_ERROR_SYSTEM, describe_system_error("post a send", error));
  }
}

// Resolving a RoCE neighbour may time out and then succeed.
void QueuePair::modify(ibv_qp_attr attributes, int mask, const char* action) const {
  constexpr int kTries = 3;
  int error = ETIMEDOUT;
  for (int tries = 0; tries < kTries && error == ETIMEDOUT; ++tries)
    error = ibv_modify_qp(pair_.get(), &attributes, mask);
  if (error != 0) fail_verb(action, error);
}

}  // namespace sennit::verbs
