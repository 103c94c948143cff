// Sends and receives of host tensors.
#pragma once

#include <map>

#include "lane.h"

namespace sennit::pytorch {

// As with Gloo, they wait neither for each other nor for collectives, and match by tag. So each direction between two
// ranks has a lane of its own, made at first use, on which a header precedes each message.
class Mail {
 public:
  Mail(Meeting group, std::shared_ptr<const Lane> parent) : group_(std::move(group)), parent_(std::move(parent)) {}

  c10::intrusive_ptr<HostWork> send(Operation operation, const at::Tensor& tensor, int peer, int tag);
  c10::intrusive_ptr<HostWork> receive(Operation operation, const at::Tensor& tensor, int peer, int tag);

  // No lane is made afterwards.
  std::vector<std::shared_ptr<Lane>> retire();

 private:
  class Inbox;
  struct Route {
    std::shared_ptr<Lane> lane;
    std::shared_ptr<Inbox> inbox;
  };

  Route route(int peer, bool is_incoming);

  Meeting group_;
  std::shared_ptr<const Lane> parent_;
  std::mutex mutex_;
  std::map<std::pair<int, bool>, Route> routes_;
  bool retired_ = false;
};

}  // namespace sennit::pytorch
