// Tests with data, before anything relies on a connection or on a kind of memory.
#pragma once

#include "transport/net/connection.h"

namespace sennit::net {

// Both ends call it, on a fresh connection. It registers `bytes`, as much as the link will. Throws the reason.
void try_connection(Connection& connection, size_t bytes, const std::function<bool()>& must_stop);

// Whether the device can write and read this GPU memory, which it overwrites: a message goes in and comes out again,
// over a connection to itself. `download` copies from the GPU by other means. Throws the reason.
void try_gpu_memory(const Transport& transport, int device, const sennit_transport_memory& memory,
                    const std::function<void(void* to, const void* from, size_t bytes)>& download);

}  // namespace sennit::net
