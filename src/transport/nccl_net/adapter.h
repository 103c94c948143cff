// NCCL's network plug-ins as a transport.
#pragma once

#include "sennit/transport.h"

namespace sennit::nccl_net {

extern const sennit_transport kTransport;

}  // namespace sennit::nccl_net
