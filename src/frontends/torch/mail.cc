#include "mail.h"

#include <cstring>

namespace sennit::pytorch {
namespace {

constexpr int kSender = 0, kReceiver = 1;

struct Header {
  int64_t tag;
  size_t bytes;
};

void put(const void* data, size_t bytes, sennit_comm comm) {
  check(sennit_send(data, bytes, SENNIT_UINT8, kReceiver, comm, SENNIT_BLOCKING));
}

void take(void* data, size_t bytes, sennit_comm comm) {
  check(sennit_recv(data, bytes, SENNIT_UINT8, kSender, comm, SENNIT_BLOCKING));
}

}  // namespace

Mail::Route Mail::route(int peer, bool is_incoming) {
  const std::lock_guard lock(mutex_);
  if (retired_) fail("sennit: the process group was destroyed or aborted. Make a new one.");
  Route& route = routes_[{peer, is_incoming}];
  if (route.lane == nullptr) {
    const int from = is_incoming ? peer : group_.rank, to = is_incoming ? group_.rank : peer;
    const Meeting meeting{group_.store, c10::str(group_.name, ":", from, "->", to), group_.timeout,
                          is_incoming ? kReceiver : kSender, 2};
    route = {std::make_shared<Lane>(meeting, parent_), std::make_shared<Early>()};
  }
  return route;
}

c10::intrusive_ptr<HostWork> Mail::send(Operation operation, const at::Tensor& tensor, int peer, int tag) {
  operation.add_result(tensor);
  operation.add([data = operation.input(tensor), tag](sennit_comm comm, sennit_stream) {
    const Header header{tag, data.nbytes()};
    put(&header, sizeof header, comm);
    put(data.const_data_ptr(), header.bytes, comm);
  });
  return route(peer, false).lane->submit(std::move(operation), true, kNoTimeout);
}

c10::intrusive_ptr<HostWork> Mail::receive(Operation operation, const at::Tensor& tensor, int peer, int tag) {
  const Route from = route(peer, true);
  operation.add([data = operation.output(tensor), early = from.early, peer, tag](sennit_comm comm, sennit_stream) {
    while (!early->contains(tag)) {
      Header header{};
      take(&header, sizeof header, comm);
      if (header.tag == tag && header.bytes == data.nbytes()) return take(data.data_ptr(), header.bytes, comm);
      std::vector<std::byte> message(header.bytes);
      take(message.data(), message.size(), comm);
      early->emplace(header.tag, std::move(message));
    }
    const std::vector<std::byte> message = std::move(early->extract(early->lower_bound(tag)).mapped());
    if (message.size() != data.nbytes()) {
      fail(c10::str("sennit:recv: rank ", peer, " sent ", message.size(), " bytes with tag ", tag,
                    ", and the tensor holds ", data.nbytes(), ". Give both tensors one size."));
    }
    if (!message.empty()) std::memcpy(data.data_ptr(), message.data(), message.size());
  });
  return from.lane->submit(std::move(operation), true, kNoTimeout);
}

std::vector<std::shared_ptr<Lane>> Mail::retire() {
  const std::lock_guard lock(mutex_);
  retired_ = true;
  std::vector<std::shared_ptr<Lane>> lanes;
  for (const auto& [key, route] : routes_) {
    if (route.lane != nullptr) lanes.push_back(route.lane);
  }
  return lanes;
}

}  // namespace sennit::pytorch
