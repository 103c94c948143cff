// libsennit_transport_verbs.so: InfiniBand and RoCE, through rdma-core.
#include "base/process.h"
#include "base/settings.h"
#include "transport/verbs/channel.h"

namespace sennit::verbs {
namespace {

std::vector<Port>& ports() { return per_process<std::vector<Port>>(); }

struct End : Channel {
  explicit End(const sennit_transport_path& path) : Channel(ports().at(path.device), *path.progress) {}
};

sennit_status start(const sennit_transport_host* host, int32_t* device_count) {
  net::runtime_services = host;
  if (host->struct_size > offsetof(sennit_transport_host, variable)) read_variables_through(host->variable);
  return net::explaining([&] {
    ports() = Port::find_all();
    *device_count = static_cast<int32_t>(ports().size());
  });
}

}  // namespace
}  // namespace sennit::verbs

using namespace sennit;
using verbs::Channel;

const sennit_transport sennit_transport_v1{
    .struct_size = sizeof(sennit_transport),
    .flags = 0,
    .start = verbs::start,
    .describe = [](int32_t device,
                   sennit_transport_device* to) { net::explaining([&] { *to = verbs::ports()[device].describe(); }); },
    .open = net::open_end<verbs::End>,
    .connect = net::Entry<&Channel::connect>::call,
    .register_memory = net::Entry<&Channel::register_memory>::call,
    .deregister_memory = [](void* end,
                            void* registration) { static_cast<Channel*>(end)->deregister_memory(registration); },
    .send = net::Entry<&Channel::send>::call,
    .receive = net::Entry<&Channel::receive>::call,
    .poll = net::Entry<&Channel::poll>::call,
    .watch = net::Entry<&Channel::watch>::call,
    .drain = net::Entry<&Channel::drain>::call,
    .close = net::close_end<verbs::End>};
