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

// Matches one peer's messages with the receives for them: by tag, and then by age.
class Mail::Inbox {
 public:
  using Bytes = std::vector<std::byte>;
  struct Receive {
    Operation operation;  // which only copies back
    at::Tensor data;
    c10::intrusive_ptr<HostWork> work;
    int peer;
    int tag;
    std::optional<Bytes> message{};  // unless it went straight into `data`

    void complete(std::exception_ptr failure) const {
      try {
        if (!failure && message) unpack(*message);
        if (!failure) operation.run(nullptr, SENNIT_BLOCKING);
      } catch (...) {
        failure = std::current_exception();
      }
      work->complete(failure);
    }
    void unpack(const Bytes& bytes) const {
      if (bytes.size() != data.nbytes()) {
        fail(c10::str("sennit:recv: rank ", peer, " sent ", bytes.size(), " bytes with tag ", tag,
                      ", and the tensor holds ", data.nbytes(), ". Give both tensors one size."));
      }
      if (!bytes.empty()) std::memcpy(data.data_ptr(), bytes.data(), bytes.size());
    }
  };

  // False if its message is here already, which it is then given.
  bool post(Receive& receive) {
    const std::lock_guard lock(mutex_);
    receive.message = take_oldest(early_, receive.tag);
    if (!receive.message) posted_.emplace(receive.tag, receive);
    return !receive.message;
  }

  // Reads messages until one is for a posted receive, whichever that is.
  void match_one(std::optional<Receive>& matched, sennit_comm comm) {
    while (!matched) {
      Header header{};
      take(&header, sizeof header, comm);
      std::unique_lock lock(mutex_);
      matched = take_oldest(posted_, header.tag);
      lock.unlock();
      if (matched && header.bytes == matched->data.nbytes()) return take(matched->data.data_ptr(), header.bytes, comm);
      Bytes message(header.bytes);
      take(message.data(), message.size(), comm);
      lock.lock();
      if (!matched) matched = take_oldest(posted_, header.tag);
      if (matched) {
        matched->message = std::move(message);
      } else {
        early_.emplace(header.tag, std::move(message));
      }
    }
  }

  // For a match that has failed, as all later ones will.
  std::optional<Receive> take_any() {
    const std::lock_guard lock(mutex_);
    return posted_.empty() ? std::nullopt : take_oldest(posted_, posted_.begin()->first);
  }

 private:
  template <class Item>
  static std::optional<Item> take_oldest(std::multimap<int64_t, Item>& items, int64_t tag) {
    if (!items.contains(tag)) return std::nullopt;
    return std::move(items.extract(items.lower_bound(tag)).mapped());
  }

  std::mutex mutex_;
  std::multimap<int64_t, Bytes> early_;
  std::multimap<int64_t, Receive> posted_;
};

Mail::Route Mail::route(int peer, bool is_incoming) {
  const std::lock_guard lock(mutex_);
  if (retired_) fail("sennit: the process group was destroyed or aborted. Make a new one.");
  Route& route = routes_[{peer, is_incoming}];
  if (route.lane == nullptr) {
    const int from = is_incoming ? peer : group_.rank, to = is_incoming ? group_.rank : peer;
    const Meeting meeting{group_.store, c10::str(group_.name, ":", from, "->", to), group_.timeout,
                          is_incoming ? kReceiver : kSender, 2};
    route = {std::make_shared<Lane>(meeting, parent_), std::make_shared<Inbox>()};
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
  at::Tensor data = operation.output(tensor);
  auto work = c10::make_intrusive<HostWork>(group_.rank, operation, from.lane, kNoTimeout);
  Inbox::Receive receive{std::move(operation), std::move(data), work, peer, tag};
  if (!from.inbox->post(receive)) {
    receive.complete(nullptr);
    return work;
  }
  // The lane gets one match for each posted receive.
  const auto matched = std::make_shared<std::optional<Inbox::Receive>>();
  Operation match(c10d::OpType::RECV, nullptr, at::kCPU);
  match.add([inbox = from.inbox, matched](sennit_comm comm, sennit_stream) { inbox->match_one(*matched, comm); });
  from.lane->post(std::move(match), [inbox = from.inbox, matched](c10::ivalue::Future& future) {
    const std::optional<Inbox::Receive> ended = *matched ? std::exchange(*matched, std::nullopt) : inbox->take_any();
    if (ended) ended->complete(future.exception_ptr());
  });
  from.lane->help_if_in_callback(*work);
  return work;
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
