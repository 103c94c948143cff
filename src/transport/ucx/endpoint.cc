#include "transport/ucx/endpoint.h"

#include <poll.h>

#include <cstring>
#include <vector>

#include "base/process.h"
#include "base/wait.h"

namespace sennit::ucx {
namespace {

// UCX buffers short messages without limit. So after each so many comes an empty marker, which finishes only once it is
// received, and a sender has one marker under way at most.
constexpr uint64_t kBetweenMarkers = 256;

constexpr bool follows_marker(uint64_t message) { return message != 0 && message % kBetweenMarkers == 0; }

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
}

Endpoint::~Endpoint() {
  for (uint64_t i = 0; i < SENNIT_TRANSPORT_DEPTH; ++i) {
    if (receives_[i].request != nullptr) ucp_request_cancel(worker_.get(), receives_[i].request);
  }
  std::vector<void*> requests{marker_, flush_};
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

void Endpoint::send(uint64_t tag, const void* data, size_t bytes, void*) {
  sends_.add({tag ^ peer_password_, data, bytes});
  start_sends();
}

void Endpoint::start_sends() {
  if (started_ < sends_.count()) check(failure_, "keep the connection");
  const ucp_request_param_t plainly{};
  for (; started_ < sends_.count(); ++started_) {
    if (follows_marker(started_)) {
      if (!has_finished(marker_, "send")) break;
      marker_ = request_in(ucp_tag_send_sync_nbx(endpoint_, nullptr, 0, 0, &plainly), "send");
    }
    Send& next = sends_[started_];
    next.request = request_in(ucp_tag_send_nbx(endpoint_, next.data, next.bytes, next.tag, &plainly), "send");
  }
  while (progress_.sent < started_ && has_finished(sends_[progress_.sent].request, "send")) ++progress_.sent;
}

void Endpoint::receive(void* buffer, size_t capacity, void*) {
  // Only a request tells the tag, and so there must be one.
  ucp_request_param_t parameters{};
  parameters.op_attr_mask = UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
  if (follows_marker(receives_.count())) {
    ucp_request_free(request_in(ucp_tag_recv_nbx(worker_.get(), nullptr, 0, 0, 0, &parameters), "receive"));
  }
  receives_.add({request_in(ucp_tag_recv_nbx(worker_.get(), buffer, capacity, 0, 0, &parameters), "receive")});
}

void Endpoint::advance() {
  while (progress_.received < receives_.count()) {
    Receive& next = receives_[progress_.received];
    const ucs_status_t status = ucp_tag_recv_request_test(next.request, &next.info);
    if (status == UCS_INPROGRESS) break;
    ucp_request_free(std::exchange(next.request, nullptr));
    if (status != UCS_ERR_MESSAGE_TRUNCATED) check(status, "receive");
    net::note_arrival(progress_, {next.info.sender_tag ^ password_, status == UCS_OK ? next.info.length : SIZE_MAX});
  }
  start_sends();
  // What a peer sent before it left is still to be had, by receives that are yet to be posted.
  if (progress_.received < receives_.count()) check(failure_, "keep the connection");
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
