#include "transport/ucx/endpoint.h"

#include <poll.h>

#include <cstring>

#include "base/process.h"
#include "base/wait.h"

namespace sennit::ucx {
namespace {

constexpr unsigned kMessageId = 0;
constexpr uint64_t kReceipt = UINT64_MAX;
// UCX buffers short messages without limit, so a sender stays within this many of its receiver.
constexpr uint64_t kMostAhead = 64;

// Null if the operation finished at once.
void* request_in(ucs_status_ptr_t result, const char* action) {
  if (UCS_PTR_IS_ERR(result)) check(UCS_PTR_STATUS(result), action);
  return result;
}

bool has_finished(void*& request, const char* action) {
  if (request == nullptr) return true;
  const ucs_status_t status = ucp_request_check_status(request);
  if (status == UCS_INPROGRESS) return false;
  ucp_request_free(std::exchange(request, nullptr));
  check(status, action);
  return true;
}

}  // namespace

void check(ucs_status_t status, const char* action) {
  if (status != UCS_OK) fail(SENNIT_ERROR_SYSTEM, "UCX could not {}: {}", action, ucs_status_string(status));
}

Endpoint::Endpoint(ucp_context_h context, sennit_transport_progress& progress)
    : progress_(progress), password_(Token::random().low) {
  ucp_worker_params_t parameters{};
  parameters.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
  parameters.thread_mode = UCS_THREAD_MODE_SERIALIZED;
  ucp_worker_h worker = nullptr;
  check(ucp_worker_create(context, &parameters, &worker), "create a worker");
  worker_.reset(worker);
  ucp_worker_attr_t granted{};
  granted.field_mask = UCP_WORKER_ATTR_FIELD_THREAD_MODE;
  check(ucp_worker_query(worker, &granted), "describe a worker");
  if (granted.thread_mode == UCS_THREAD_MODE_SINGLE) {
    throw Error(SENNIT_ERROR_UNSUPPORTED, "this UCX lets only one thread use a worker. Build it with --enable-mt");
  }

  ucp_am_handler_param_t handler{};
  handler.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                       UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG;
  handler.id = kMessageId;
  handler.flags = UCP_AM_FLAG_WHOLE_MSG | UCP_AM_FLAG_PERSISTENT_DATA;
  handler.arg = this;
  handler.cb = [](void* self, const void* header, size_t header_bytes, void* data, size_t bytes,
                  const ucp_am_recv_param_t* how) {
    Header aligned{};
    if (header_bytes != sizeof aligned) return UCS_OK;
    std::memcpy(&aligned, header, sizeof aligned);
    return static_cast<Endpoint*>(self)->on_message(aligned, data, bytes, how->recv_attr);
  };
  check(ucp_worker_set_am_recv_handler(worker, &handler), "take active messages");
}

Endpoint::~Endpoint() {
  for (const auto& [number, held] : held_) {
    if (held.descriptor != nullptr) ucp_am_data_release(worker_.get(), held.descriptor);
  }
  peer_password_ = 0;  // nothing more is held
  std::vector<void*> requests{receipt_.request, flush_};
  for (uint64_t i = 0; i < SENNIT_TRANSPORT_DEPTH; ++i)
    requests.insert(requests.end(), {sends_[i].request, receives_[i].request});
  if (endpoint_ != nullptr) {
    ucp_request_param_t parameters{};
    parameters.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
    parameters.flags = UCP_EP_CLOSE_FLAG_FORCE;
    requests.push_back(ucp_ep_close_nbx(endpoint_, &parameters));
  }
  const double deadline = now_seconds() + 0.2;
  for (void* request : requests) {
    if (!UCS_PTR_IS_PTR(request)) continue;
    while (ucp_request_check_status(request) == UCS_INPROGRESS && now_seconds() < deadline)
      ucp_worker_progress(worker_.get());
    ucp_request_free(request);
  }
}

std::string Endpoint::address() const {
  ucp_address_t* address = nullptr;
  size_t bytes = 0;
  check(ucp_worker_get_address(worker_.get(), &address, &bytes), "tell a worker's address");
  std::string text(reinterpret_cast<const char*>(&password_), sizeof password_);
  text.append(reinterpret_cast<const char*>(address), bytes);
  ucp_worker_release_address(worker_.get(), address);
  return text;
}

void Endpoint::connect(const void* peer_address, size_t bytes) {
  if (bytes <= sizeof peer_password_) fail(SENNIT_ERROR_MISMATCH, "the peer's address has {} bytes", bytes);
  std::memcpy(&peer_password_, peer_address, sizeof peer_password_);
  ucp_ep_params_t parameters{};
  parameters.field_mask =
      UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
  parameters.address =
      reinterpret_cast<const ucp_address_t*>(static_cast<const char*>(peer_address) + sizeof peer_password_);
  // In no other mode do operations end when the peer dies.
  parameters.err_mode = UCP_ERR_HANDLING_MODE_PEER;
  parameters.err_handler = {
      [](void* self, ucp_ep_h, ucs_status_t status) { static_cast<Endpoint*>(self)->failure_ = status; }, this};
  check(ucp_ep_create(worker_.get(), &parameters, &endpoint_), "reach the peer");
}

ucs_status_t Endpoint::on_message(const Header& header, void* data, size_t bytes, uint64_t attributes) {
  if (header.password != password_ || peer_password_ == 0) return UCS_OK;
  peer_received_ = std::max(peer_received_, header.received);
  if (header.number == kReceipt) return UCS_OK;
  const bool keeps = bytes != 0 && (attributes & (UCP_AM_RECV_ATTR_FLAG_DATA | UCP_AM_RECV_ATTR_FLAG_RNDV)) != 0;
  try {
    held_.insert({header.number, {{header.tag, bytes}, keeps ? data : nullptr}});
  } catch (const std::bad_alloc&) {
    failure_ = UCS_ERR_NO_MEMORY;
    return UCS_OK;
  }
  return keeps ? UCS_INPROGRESS : UCS_OK;
}

void* Endpoint::start_send(const Header& header, const void* data, size_t bytes) const {
  const ucp_request_param_t parameters{};
  return request_in(ucp_am_send_nbx(endpoint_, kMessageId, &header, sizeof header, data, bytes, &parameters), "send");
}

void Endpoint::send(uint64_t tag, const void* data, size_t bytes, void*) {
  sends_.add({{peer_password_, tag, 0, sends_.count()}, data, bytes});
  advance();
}

void Endpoint::receive(void* buffer, size_t capacity, void*) {
  receives_.add({buffer, capacity});
  match_held();
}

void Endpoint::match_held() {
  while (!held_.empty() && held_.begin()->first < receives_.count()) {
    Receive& receive = receives_[held_.begin()->first];
    const Held held = held_.extract(held_.begin()).mapped();
    receive.arrival = held.arrival;
    if (held.descriptor != nullptr && held.arrival.bytes > receive.capacity) {
      ucp_am_data_release(worker_.get(), held.descriptor);
    } else if (held.descriptor != nullptr) {
      const ucp_request_param_t parameters{};
      receive.request = request_in(
          ucp_am_recv_data_nbx(worker_.get(), held.descriptor, receive.buffer, held.arrival.bytes, &parameters),
          "receive");
    }
    receive.is_matched = true;
  }
}

void Endpoint::advance() {
  match_held();
  while (progress_.received < receives_.count()) {
    Receive& next = receives_[progress_.received];
    if (!next.is_matched || !has_finished(next.request, "receive")) break;
    net::note_arrival(progress_, next.arrival);
  }
  check(failure_, "keep the connection");
  for (; started_ < std::min(sends_.count(), peer_received_ + kMostAhead); ++started_) {
    Send& next = sends_[started_];
    next.header.received = told_received_ = progress_.received;
    next.request = start_send(next.header, next.data, next.bytes);
  }
  while (progress_.sent < started_ && has_finished(sends_[progress_.sent].request, "send")) ++progress_.sent;
  if (progress_.received >= told_received_ + kMostAhead / 2 && has_finished(receipt_.request, "send")) {
    receipt_.header = {peer_password_, 0, told_received_ = progress_.received, kReceipt};
    receipt_.request = start_send(receipt_.header, nullptr, 0);
  }
}

void Endpoint::poll() {
  ucp_worker_progress(worker_.get());
  advance();
}

bool Endpoint::watch(int32_t* descriptor, int16_t* events) {
  if (ucp_worker_progress(worker_.get()) != 0) return false;
  const ucs_status_t status = ucp_worker_arm(worker_.get());
  if (status == UCS_ERR_BUSY) return false;
  check(status, "arm a worker");
  check(ucp_worker_get_efd(worker_.get(), descriptor), "give a worker's descriptor");
  *events = POLLIN;
  return true;
}

bool Endpoint::drain() {
  poll();
  const ucp_request_param_t parameters{};
  if (!std::exchange(is_flushing_, true)) flush_ = request_in(ucp_ep_flush_nbx(endpoint_, &parameters), "flush");
  return has_finished(flush_, "flush");
}

}  // namespace sennit::ucx
