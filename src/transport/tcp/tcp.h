// The TCP transport: a 16-byte header and the data, straight between the socket and the caller's buffers.
#pragma once

#include "sennit/transport.h"

namespace sennit::tcp {

extern const sennit_transport kTransport;

}  // namespace sennit::tcp
