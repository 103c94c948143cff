#include "transport/net/connection.h"

#include <algorithm>
#include <thread>

#include "base/error.h"
#include "base/wait.h"

namespace sennit::net {
namespace {

void require(sennit_status status) {
  if (status != SENNIT_SUCCESS) throw Error(SENNIT_ERROR_SYSTEM, take_explanation(status));
}

}  // namespace

sennit_transport_memory host_memory(const std::byte* start, size_t bytes) {
  return {sizeof(sennit_transport_memory), const_cast<std::byte*>(start), bytes, SENNIT_TRANSPORT_HOST_MEMORY, -1, 0};
}

sennit_transport_memory part_of(sennit_transport_memory whole, size_t offset, size_t bytes) {
  whole.start = static_cast<std::byte*>(whole.start) + offset;
  whole.dma_buf_offset += offset;
  whole.bytes = bytes;
  return whole;
}

Connection::Connection(const Transport& of_transport, int on_device, Descriptor socket, std::string for_people)
    : transport(of_transport),
      device(on_device),
      route(std::move(for_people)),
      socket_(std::move(socket)),
      address_(SENNIT_TRANSPORT_MAX_ADDRESS_BYTES, '\0') {
  const sennit_transport_path path{sizeof path, &progress_, device, socket_.get()};
  size_t address_bytes = 0;
  require(transport.table.open(&path, &handle_, address_.data(), &address_bytes));
  address_.resize(std::min(address_bytes, address_.size()));
  address_.shrink_to_fit();
}

Connection::~Connection() {
  for (void* registration : registrations_) transport.table.deregister_memory(handle_, registration);
  transport.table.close(handle_);
}

bool Connection::connect(std::string_view peer_address) {
  const sennit_status status = transport.table.connect(handle_, peer_address.data(), peer_address.size());
  if (status != SENNIT_IN_PROGRESS) require(status);
  return status == SENNIT_SUCCESS;
}

void* Connection::enrol(const sennit_transport_memory& memory) {
  if (transport.table.register_memory == nullptr) return nullptr;
  registrations_.reserve(registrations_.size() + 1);
  void* registration = nullptr;
  require(transport.table.register_memory(handle_, &memory, &registration));
  return registrations_.emplace_back(registration);
}

void Connection::forget(void* registration) {
  const auto found = std::ranges::find(registrations_, registration);
  if (found == registrations_.end()) return;
  registrations_.erase(found);
  transport.table.deregister_memory(handle_, registration);
}

void Connection::send(uint64_t tag, const std::byte* data, size_t bytes, void* registration) {
  ++sends_;
  if (trouble_.empty()) note(transport.table.send(handle_, tag, data, bytes, registration));
}

void Connection::receive(std::byte* buffer, size_t capacity, void* registration) {
  ++receives_;
  if (trouble_.empty()) note(transport.table.receive(handle_, buffer, capacity, registration));
}

void Connection::poll() {
  if (trouble_.empty()) note(transport.table.poll(handle_));
}

bool Connection::drain() {
  if (progress_.sent < sends_) poll();
  if (!trouble_.empty()) return true;
  if (progress_.sent < sends_) return false;
  if (transport.table.drain == nullptr) return true;
  const sennit_status status = transport.table.drain(handle_);
  note(status);
  return status != SENNIT_IN_PROGRESS;
}

void Connection::join(FarLink::Vigil& vigil) {
  // Another thread's poll may take the event that this one would sleep on.
  constexpr double kWhereOthersPoll = 5e-3;
  if (!trouble_.empty() || !is_busy()) return;
  if (!transport.is_moved_by_kernel()) vigil.look_again_within(kWhereOthersPoll);
  pollfd entry{-1, 0, 0};
  const auto watch = transport.table.watch;
  const sennit_status status = watch != nullptr ? watch(handle_, &entry.fd, &entry.events) : SENNIT_SUCCESS;
  note(status);
  if (status != SENNIT_SUCCESS) return vigil.look_again_within(0);
  entry.fd >= 0 ? vigil.add(entry) : vigil.look_again_within(FarLink::Vigil::kWithoutADescriptor);
}

void Connection::note(sennit_status status) {
  if (status == SENNIT_SUCCESS || status == SENNIT_IN_PROGRESS) [[likely]]
    return;
  trouble_ = fmt::format("{} ({}): {}", transport.name, route, take_explanation(status));
}

bool poll_until(const std::function<bool()>& is_done, const std::function<bool()>& must_stop) {
  for (const double start = now_seconds(); !is_done();) {
    if (must_stop()) return false;
    std::this_thread::sleep_for(std::chrono::duration<double>(std::min((now_seconds() - start) / 8 + 1e-6, 2e-3)));
  }
  return true;
}

}  // namespace sennit::net
