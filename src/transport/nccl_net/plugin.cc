#include "transport/nccl_net/plugin.h"

#include <dlfcn.h>

#include <cstdarg>
#include <cstdio>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/log.h"
#include "base/process.h"
#include "base/settings.h"

namespace sennit::nccl_net {
namespace {

constexpr int kOldestVersion = 9, kNewestVersion = 12;
constexpr void* kNothing = nullptr;

// What all four versions start with, and room for the rest.
struct Properties {
  const char* name;
  const char* pci_path;
  uint64_t guid;
  int pointer_kinds;  // as Sennit's, and 4 for dma-buf
  int registrations_are_global;
  int must_flush;
  int mbps;
  int port;
  float latency;
  int most_connections;
  int most_grouped_receives;
  int offload;  // other than 0, it needs NCCL's kernels
  char rest[452];
};

// A plug-in that finds no hardware warns of it, which is no news where Sennit has another transport.
void relay_log(int level, unsigned long, const char*, int, const char* format, ...) {
  constexpr int kWarning = 2;
  char text[512];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  log(level == kWarning ? LogLevel::kInfo : LogLevel::kDebug, "NCCL network plug-in: {}", &text[0]);
}

std::vector<std::string> candidate_files() {
  const char* setting = variable("NCCL_NET_PLUGIN");
  if (setting == nullptr) return {"libnccl-net.so"};
  std::vector<std::string> files;
  for (const std::string& name : split_list(setting)) {
    if (name != "none") files.insert(files.end(), {name, "libnccl-net-" + name + ".so"});
  }
  return files;
}

}  // namespace

void Plugin::load() {
  std::string refusal = "no libnccl-net.so is on the library path, or named by NCCL_NET_PLUGIN";
  for (const std::string& file : candidate_files()) {
    void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) continue;
    for (version_ = kNewestVersion; version_ >= kOldestVersion; --version_) {
      table_ = static_cast<const Table*>(dlsym(library, fmt::format("ncclNetPlugin_v{}", version_).c_str()));
      if (table_ != nullptr) return;
    }
    refusal = fmt::format("{} has no interface of version {} to {}", file, kOldestVersion, kNewestVersion);
  }
  throw Error(SENNIT_ERROR_UNSUPPORTED, refusal);
}

Plugin::Plugin() {
  load();
  if (version_ >= 11) {
    call(kInit, "start", &context_, process_token().low, &traffic_class_, &relay_log, kNothing);
  } else if (version_ == 10) {
    call(kInit, "start", &relay_log, kNothing);
  } else {
    call(kInit, "start", &relay_log);
  }
  log(LogLevel::kInfo, "the NCCL network plug-in \"{}\" has version {}.", table_->name, version_);
}

std::vector<Plugin::Device> Plugin::usable_devices() const {
  int count = 0;
  call(kDevices, "count its devices", &count);
  std::vector<Device> devices;
  for (int number = 0; number < count; ++number) {
    Properties properties{};
    call(kGetProperties, "describe a device", number, &properties);
    if (properties.offload != 0) continue;
    sennit_transport_device description{};
    description.struct_size = sizeof description;
    store_text(description.name, properties.name != nullptr ? properties.name : "");
    const std::string path = properties.pci_path != nullptr ? properties.pci_path : "";
    store_text(description.bus_id, path.substr(path.rfind('/') + 1));
    description.mbps = std::max(0, properties.mbps);
    description.memory_kinds =
        SENNIT_TRANSPORT_HOST_MEMORY | (properties.pointer_kinds > 1 ? SENNIT_TRANSPORT_CUDA_MEMORY : 0);
    devices.push_back({number, description});
  }
  return devices;
}

void* Plugin::listen(int device, Handle& handle) const {
  void* listener = nullptr;
  if (version_ >= 11) {
    call(kListen, "listen", context_, device, handle.data(), &listener);
  } else {
    call(kListen, "listen", device, handle.data(), &listener);
  }
  return listener;
}

void* Plugin::connect(int device, Handle& handle) const {
  void *sender = nullptr, *offload = nullptr;
  if (version_ >= 11) {
    call(kConnect, "connect", context_, device, handle.data(), &sender, &offload);
  } else if (version_ == 10) {
    call(kConnect, "connect", device, &traffic_class_, handle.data(), &sender, &offload);
  } else {
    call(kConnect, "connect", device, handle.data(), &sender, &offload);
  }
  return sender;
}

void* Plugin::accept(void* listener) const {
  void *receiver = nullptr, *offload = nullptr;
  call(kAccept, "accept", listener, &receiver, &offload);
  return receiver;
}

void* Plugin::enrol(void* end, const sennit_transport_memory& memory) const {
  void* registration = nullptr;
  const auto kind = static_cast<int>(memory.kind);
  // As NCCL does: plug-ins expect a dma-buf range to start on a page.
  const size_t lead = memory.dma_buf < 0 ? 0 : memory.dma_buf_offset % page_size();
  void* start = static_cast<char*>(memory.start) - lead;
  if (memory.dma_buf < 0) {
    call(kRegMr, "register memory", end, start, memory.bytes, kind, &registration);
  } else if (table_->functions[kRegMrDmaBuf] != nullptr) {
    call(kRegMrDmaBuf, "register a dma-buf", end, start, memory.bytes + lead, kind, memory.dma_buf_offset - lead,
         int{memory.dma_buf}, &registration);
  } else {
    throw Error(SENNIT_ERROR_UNSUPPORTED, "the plug-in takes no dma-buf");
  }
  return registration;
}

void* Plugin::send(void* sender, const void* data, size_t bytes, void* registration) const {
  void* request = nullptr;
  void* start = const_cast<void*>(data);
  if (version_ >= 10) {
    call(kIsend, "send", sender, start, bytes, 0, registration, kNothing, &request);
  } else {
    call(kIsend, "send", sender, start, bytes, 0, registration, &request);
  }
  return request;
}

void* Plugin::receive(void* receiver, void* buffer, size_t capacity, void* registration) const {
  void *request = nullptr, *profile = nullptr;
  int tag = 0;
  if (version_ >= 10) {
    call(kIrecv, "receive", receiver, 1, &buffer, &capacity, &tag, &registration, &profile, &request);
  } else {
    call(kIrecv, "receive", receiver, 1, &buffer, &capacity, &tag, &registration, &request);
  }
  return request;
}

void* Plugin::flush(void* receiver, void* buffer, size_t bytes, void* registration) const {
  void* request = nullptr;
  auto size = static_cast<int>(bytes);
  call(kIflush, "flush", receiver, 1, &buffer, &size, &registration, &request);
  return request;
}

bool Plugin::is_done(void* request) const {
  int done = 0, size = 0;
  call(kTest, "finish a transfer", request, &done, &size);
  return done != 0;
}

void Plugin::forget(void* end, void* registration) const {
  if (registration != nullptr) attempt(kDeregMr, end, registration);
}

void Plugin::close(void* sender, void* receiver, void* listener) const {
  if (sender != nullptr) attempt(kCloseSend, sender);
  if (receiver != nullptr) attempt(kCloseRecv, receiver);
  if (listener != nullptr) attempt(kCloseListen, listener);
}

void Plugin::refuse(const char* action, int result) const {
  fail(SENNIT_ERROR_SYSTEM, "the plug-in \"{}\" could not {} (ncclResult {}). SENNIT_LOG=info shows its messages",
       table_->name, action, result);
}

}  // namespace sennit::nccl_net
