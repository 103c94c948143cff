// Tests with data, before anything relies on a connection or on a kind of memory.
#pragma once

#include "transport/net/connection.h"

namespace sennit::net {

inline constexpr double kSecondsForATrial = 5;

// Whether the connection can register as much as its link will. Throws the reason.
void try_registering(Connection& connection, size_t bytes);
// Both ends call it, on a fresh connection. The seeds were exchanged in private, so only the true peer passes. Throws
// the reason.
void try_connection(Connection& connection, uint64_t own_seed, uint64_t peer_seed,
                    const std::function<bool()>& must_stop);

// Whether the device can write and read this GPU memory, which it overwrites: a message goes in and comes out again,
// over a connection to itself. `download` copies from the GPU by other means. Throws the reason.
void try_gpu_memory(const Transport& transport, int device, const sennit_transport_memory& memory,
                    const std::function<void(void* to, const void* from, size_t bytes)>& download);

}  // namespace sennit::net
