// Calls a station at whichever of its places really answers.
#pragma once

#include "control/net/address.h"
#include "control/net/handshake.h"
#include "control/net/line.h"

namespace sennit::net {

struct Dialling {
  std::vector<Place> places;     // the most promising first
  std::optional<Token> station;  // if it is known. Then a listener that is silent may be it, and stopped
  Credentials credentials;
  Claim claim;  // without the job and the nonce
  std::string note{};
  double seconds_to_reach = 10;  // for a place to accept the connection
};

struct Dialled {
  explicit operator bool() const { return static_cast<bool>(socket); }

  Descriptor socket;
  std::string note;
  IpAddress address;
  // Without a socket:
  std::string trouble;        // what each place did
  bool is_absent = false;     // a machine answered, and the job is not there
  bool is_mute = false;       // a machine accepted the connection, and its listener said nothing
  bool wrong_secret = false;  // so a listener says, which proves nothing
};

// It calls again if a known station hangs up, as that does on a slow caller. Throws SENNIT_ERROR_MISMATCH if the job's
// listener has another version.
Dialled dial(const Dialling& dialling, const Patience& patience);

}  // namespace sennit::net
