// Which of a port's GIDs is the best. Each is 16 bytes.
#pragma once

#include <cstdint>
#include <cstring>

namespace sennit::verbs {

inline bool holds_ipv4(const uint8_t* gid) {
  constexpr uint8_t kMapped[12] = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  return std::memcmp(gid, kMapped, sizeof kMapped) == 0;
}

inline bool is_link_local(const uint8_t* gid) {
  return holds_ipv4(gid) ? gid[12] == 169 && gid[13] == 254 : gid[0] == 0xfe;
}

// Version 2 can be routed, and so can an address that is not link-local.
inline int gid_promise(const uint8_t* gid, bool is_roce_v2) {
  return (is_roce_v2 ? 4 : 0) + (is_link_local(gid) ? 0 : holds_ipv4(gid) ? 2 : 1);
}

}  // namespace sennit::verbs
