// A network plug-in for NCCL, of ABI version 9 to 12, behind one set of calls. They throw on the plug-in's errors.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "sennit/transport.h"

namespace sennit::nccl_net {

// Tells a sender where its receiver listens.
using Handle = std::array<char, 128>;

class Plugin {
 public:
  // Finds it as NCCL would, and starts it.
  Plugin();

  struct Device {
    int number;
    sennit_transport_device description;
  };
  std::vector<Device> usable_devices() const;

  // Those that return a pointer return null for "ask again".
  void* listen(int device, Handle& handle) const;
  void* connect(int device, Handle& handle) const;
  void* accept(void* listener) const;
  void* enrol(void* end, const sennit_transport_memory& memory) const;
  void* send(void* sender, const void* data, size_t bytes, void* registration) const;
  void* receive(void* receiver, void* buffer, size_t capacity, void* registration) const;
  // Null if none is needed.
  void* flush(void* receiver, void* buffer, size_t bytes, void* registration) const;
  // Once it is true the request is gone.
  bool is_done(void* request) const;

  // These do not throw, and take null.
  void forget(void* end, void* registration) const;
  void close(void* sender, void* receiver, void* listener) const;

 private:
  // Their order in the plug-in's table, after its name.
  enum Slot {
    kInit,
    kDevices,
    kGetProperties,
    kListen,
    kConnect,
    kAccept,
    kRegMr,
    kRegMrDmaBuf,
    kDeregMr,
    kIsend,
    kIrecv,
    kIflush,
    kTest,
    kCloseSend,
    kCloseRecv,
    kCloseListen,
    kSlotCount
  };
  struct Table {
    const char* name;
    void* functions[kSlotCount];
  };

  void load();
  template <class... Arguments>
  int attempt(Slot slot, Arguments... arguments) const {
    return reinterpret_cast<int (*)(Arguments...)>(table_->functions[slot])(arguments...);
  }
  template <class... Arguments>
  void call(Slot slot, const char* action, Arguments... arguments) const {
    if (const int result = attempt(slot, arguments...)) refuse(action, result);
  }
  [[noreturn]] void refuse(const char* action, int result) const;

  const Table* table_ = nullptr;
  int version_ = 0;
  void* context_ = nullptr;  // from version 11
  mutable int traffic_class_ = -1;
};

}  // namespace sennit::nccl_net
