// For transports written in C++: their functions throw inside, and return a status to the runtime.
#pragma once

#include <memory>
#include <utility>

#include "base/error.h"
#include "sennit/transport.h"

namespace sennit::net {

// Set by the transport's start.
inline const sennit_transport_host* runtime_services = nullptr;

// `work` returns nothing, or whether it has finished.
template <class Work>
sennit_status explaining(const Work& work) {
  try {
    if constexpr (std::is_void_v<decltype(work())>) {
      work();
      return SENNIT_SUCCESS;
    } else {
      return work() ? SENNIT_SUCCESS : SENNIT_IN_PROGRESS;
    }
  } catch (...) {
    const Error error = current_error();
    runtime_services->explain(error.what());
    return error.status();
  }
}

// Makes a method of a connection's class into a function of the table.
template <auto method>
struct Entry;
template <class End, class Result, class... Arguments, Result (End::*method)(Arguments...)>
struct Entry<method> {
  static sennit_status call(void* connection, Arguments... arguments) {
    return explaining([&] { return (static_cast<End*>(connection)->*method)(arguments...); });
  }
};

// `End` is made from the path, and has the bytes of its address.
template <class End>
sennit_status open_end(const sennit_transport_path* path, void** connection, void* address, size_t* address_bytes) {
  return explaining([&] {
    auto end = std::make_unique<End>(*path);
    const std::string bytes = end->address();
    if (bytes.size() > SENNIT_TRANSPORT_MAX_ADDRESS_BYTES) {
      fail(SENNIT_ERROR_UNSUPPORTED, "its address takes {} bytes. Let it use fewer devices", bytes.size());
    }
    *address_bytes = bytes.copy(static_cast<char*>(address), bytes.size());
    *connection = end.release();
  });
}

template <class End>
void close_end(void* connection) {
  delete static_cast<End*>(connection);
}

// The table of a transport whose connections are `End`s. It has those optional functions that `End` has as methods.
template <class End>
constexpr sennit_transport table_of(uint64_t flags, decltype(sennit_transport::start) start,
                                    decltype(sennit_transport::describe) describe) {
  sennit_transport table{};
  table.struct_size = sizeof table;
  table.flags = flags;
  table.start = start;
  table.describe = describe;
  table.open = open_end<End>;
  table.connect = Entry<&End::connect>::call;
  table.send = Entry<&End::send>::call;
  table.receive = Entry<&End::receive>::call;
  table.poll = Entry<&End::poll>::call;
  table.close = close_end<End>;
  if constexpr (requires { &End::register_memory; }) {
    table.register_memory = Entry<&End::register_memory>::call;
    table.deregister_memory = [](void* end, void* registration) {
      static_cast<End*>(end)->deregister_memory(registration);
    };
  }
  if constexpr (requires { &End::watch; }) table.watch = Entry<&End::watch>::call;
  if constexpr (requires { &End::drain; }) table.drain = Entry<&End::drain>::call;
  return table;
}

// What belongs to each unfinished send or receive, by its number.
template <class Operation>
class Operations {
 public:
  Operation& operator[](uint64_t number) { return ring_[number % SENNIT_TRANSPORT_DEPTH]; }
  Operation& add(const Operation& operation) { return (*this)[count_++] = operation; }
  uint64_t count() const { return count_; }

 private:
  Operation ring_[SENNIT_TRANSPORT_DEPTH]{};
  uint64_t count_ = 0;
};

inline void note_arrival(sennit_transport_progress& progress, const sennit_transport_arrival& arrival) {
  progress.arrivals[progress.received++ % SENNIT_TRANSPORT_DEPTH] = arrival;
}

}  // namespace sennit::net
