// Stream sockets between one user's processes on one machine. Their names are abstract, so they leave no file behind.
#pragma once

#include <string>

#include "base/descriptor.h"

namespace sennit {

// Empty if the name is taken.
Descriptor try_listen(const std::string& name);
// Empty if nobody of this user's listens there, or the listener's queue is full.
Descriptor try_connect(const std::string& name);
// Empty if nobody is waiting, or the caller is another user.
Descriptor try_accept(const Descriptor& listener);

// As this process's namespace numbers it; 0 if it is outside.
int peer_pid(const Descriptor& socket);

// A deadline, as the timeout of one poll(). It heeds the thread's Vigilance, and so may throw, or give less.
int milliseconds_until(double deadline);
// False at the deadline.
bool wait_readable(const Descriptor& socket, double deadline);

// False if the peer is gone or the deadline passes.
bool send_all(const Descriptor& socket, const void* data, size_t bytes, double deadline);
bool receive_all(const Descriptor& socket, void* data, size_t bytes, double deadline);
bool send_descriptor(const Descriptor& socket, const Descriptor& payload);
Descriptor receive_descriptor(const Descriptor& socket, double deadline);

}  // namespace sennit
