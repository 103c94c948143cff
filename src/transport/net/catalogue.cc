#include "transport/net/catalogue.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <map>
#include <mutex>

#include "base/error.h"
#include "base/log.h"
#include "base/process.h"
#include "base/settings.h"
#include "transport/nccl_net/adapter.h"
#include "transport/tcp/tcp.h"

namespace sennit::net {
namespace {

constexpr std::string_view kFilePrefix = "libsennit_transport_", kFileSuffix = ".so";

thread_local char explanation[512];

constexpr sennit_transport_host kServices{
    sizeof kServices,
    [](int level, const char* message) {
      if (logs(static_cast<LogLevel>(level))) write_log_line(static_cast<LogLevel>(level), message);
    },
    [](const char* text) { std::snprintf(explanation, sizeof explanation, "%s", text); }, variable};

// UCX takes these over as it loads, and so may any plug-in that uses it.
class SignalsKept {
 public:
  SignalsKept() {
    for (size_t i = 0; i < std::size(kSignals); ++i) sigaction(kSignals[i], nullptr, &before_[i]);
  }
  ~SignalsKept() {
    for (size_t i = 0; i < std::size(kSignals); ++i) sigaction(kSignals[i], &before_[i], nullptr);
  }

 private:
  static constexpr int kSignals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGHUP};
  struct sigaction before_[std::size(kSignals)] = {};
};

std::string short_name(std::string_view name) {
  name.remove_prefix(name.rfind('/') + 1);
  if (name.starts_with(kFilePrefix)) name.remove_prefix(kFilePrefix.size());
  if (name.ends_with(kFileSuffix)) name.remove_suffix(kFileSuffix.size());
  return std::string(name);
}

// Beside the library first, so that the two come from one build.
const sennit_transport* load_module(const std::string& name, Transport& transport) {
  std::string file = name;
  if (name.find('/') == std::string::npos) {
    file = fmt::format("{}{}{}", kFilePrefix, name, kFileSuffix);
    if (access(beside_library(file).c_str(), F_OK) == 0) file = beside_library(file);
  }
  void* module = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  const void* table = module != nullptr ? dlsym(module, "sennit_transport_v1") : nullptr;
  if (table != nullptr) return static_cast<const sennit_transport*>(table);
  transport.refusal = dlerror();
  if (name == "verbs" || name == "ucx") return nullptr;
  fail(SENNIT_ERROR_INVALID_ARGUMENT,
       "{} names \"{}\", which did not load ({}). Choose from verbs, ucx, tcp and nccl_net, or give a plug-in's path.",
       kTransportsSetting.name, short_name(name), transport.refusal);
}

bool is_complete(const sennit_transport& table) {
  return table.start && table.describe && table.open && table.connect && table.send && table.receive && table.poll &&
         table.close && !table.register_memory == !table.deregister_memory;
}

Transport start_transport(const std::string& name) {
  const SignalsKept signals;
  Transport transport{short_name(name)};
  const sennit_transport* table = name == "tcp"        ? &tcp::kTransport
                                  : name == "nccl_net" ? &nccl_net::kTransport
                                                       : load_module(name, transport);
  if (table == nullptr) return transport;
  std::memcpy(&transport.table, table, std::min(table->struct_size, sizeof transport.table));
  if (!is_complete(transport.table)) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT,
         "the transport {} lacks a function, or its struct_size. See sennit/transport.h.", transport.name);
  }
  int32_t count = 0;
  if (const sennit_status status = transport.table.start(&kServices, &count)) {
    transport.refusal = take_explanation(status);
    if (status == SENNIT_ERROR_INVALID_ARGUMENT) throw Error(status, transport.refusal);
    return transport;
  }
  if (count <= 0) transport.refusal = "it has no device";
  for (int32_t index = 0; index < count; ++index) {
    sennit_transport_device& device = transport.devices.emplace_back();
    device.struct_size = sizeof device;
    transport.table.describe(index, &device);
    device.name[sizeof device.name - 1] = device.bus_id[sizeof device.bus_id - 1] = '\0';
  }
  return transport;
}

}  // namespace

const Transport& find_transport(const std::string& name) {
  struct Catalogue {
    std::mutex mutex;
    std::map<std::string, Transport> transports;
  };
  Catalogue& catalogue = per_process<Catalogue>();
  const std::lock_guard lock(catalogue.mutex);
  const auto found = catalogue.transports.find(name);
  if (found != catalogue.transports.end()) return found->second;
  return catalogue.transports.emplace(name, start_transport(name)).first->second;
}

std::vector<const Transport*> chosen_transports() {
  std::vector<const Transport*> chosen;
  std::string refusals;
  for (const std::string& name : read_list(kTransportsSetting)) {
    if (name == "shm") continue;  // it serves within a machine in any case
    const Transport& transport = *chosen.emplace_back(&find_transport(name));
    refusals += fmt::format(" ({}: {})", transport.name, transport.refusal);
  }
  if (std::ranges::any_of(chosen, &Transport::is_usable)) return chosen;
  fail(SENNIT_ERROR_UNSUPPORTED,
       "the ranks are on several machines, and {} leaves no usable network transport. Add tcp.{}",
       kTransportsSetting.name, refusals);
}

std::string take_explanation(sennit_status status) {
  const std::string text = explanation;
  explanation[0] = '\0';
  return text.empty() ? fmt::format("it failed with status {}", status) : text;
}

}  // namespace sennit::net
