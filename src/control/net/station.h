// A listening port, and the thread that admits its callers. Whatever fails the handshake is dropped.
#pragma once

#include <list>
#include <map>
#include <mutex>

#include "control/net/address.h"
#include "control/net/handshake.h"
#include "control/net/line.h"

namespace sennit::net {

struct Reply {
  std::string note{};
  std::function<void(Descriptor)> adopt{};  // gets the socket once the answer is sent; without it, that is closed
};

class Station {
 public:
  // Runs on the station's thread for each caller that has proved the secret, and must not wait or touch a Door. A
  // caller of another version gets no note, and its own may have any layout.
  using Porter = std::function<Reply(const Claim& claim, std::string_view note)>;

  // While it lives, callers for one rank of one job reach its porter.
  class Door {
   public:
    Door(std::shared_ptr<Station> station, const Credentials& credentials, int rank, Porter porter);
    ~Door();
    Door(const Door&) = delete;

    const std::shared_ptr<Station>& station() const { return station_; }

   private:
    friend Station;
    std::shared_ptr<Station> station_;
    Credentials credentials_;
    int rank_;
    Porter porter_;
  };

  // The process's, within SENNIT_PORTS. It lasts while anything holds it.
  static std::shared_ptr<Station> shared();
  // On the first of the ports that is free, and on every interface.
  explicit Station(std::span<const uint16_t> ports);
  ~Station();

  uint16_t port() const { return port_; }
  Contact contact() const { return Contact::of(identity_, port_); }

 private:
  struct Caller {
    Line line;
    Challenge challenge;
    IpAddress address;
    double since;
  };

  void serve();
  void accept_callers();
  bool is_done_with(Caller& caller);
  void answer(Caller& caller, const Proved<Claim>& claim);

  const Token identity_ = Token::random();
  Descriptor listener_;
  uint16_t port_ = 0;
  Bell closing_;
  std::mutex doors_mutex_;
  std::map<std::pair<Token, int>, const Door*> doors_;
  std::list<Caller> callers_;  // the oldest first
  double deaf_until_ = 0;
  bool has_warned_ = false;
  std::thread thread_;
};

}  // namespace sennit::net
