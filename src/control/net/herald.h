// Keeps a rank's board up to date about the ranks on other machines, and them about this one, on a thread of its own.
//
// It has a line to the rank's neighbours in the rank tree, and to each peer that the rank has a link with. Failures,
// deaths and surveys spread over all lines; a farewell goes only to the neighbours.
#pragma once

#include <condition_variable>
#include <list>
#include <set>

#include "base/process.h"
#include "control/board.h"
#include "control/net/line.h"

namespace sennit::net {

// Without its trailing zeros, which are most of it.
std::string encode_standing(const Standing& standing);
Standing decode_standing(std::string_view bytes);

// Any thread.
class Herald {
 public:
  // `tick` runs ten times a second, with a peer whose machine has been silent for `seconds_to_cut_off`, if there is
  // one.
  using Tick = std::function<void(std::optional<int> cut_off)>;
  Herald(Board& board, int rank, int size, double seconds_to_cut_off, Tick tick);
  ~Herald() { close(); }
  // Says farewell if the rank has left. One thread at a time.
  void close();

  void adopt(int peer, Descriptor socket);
  // Whether it has, or had, a line to the peer.
  bool knows(int peer);
  // After a failure was published.
  void wake() const { bell_.ring(); }

  // Asks a known peer for its latest calls, unless it just did. Waits up to `seconds` for the answer.
  void ask(int peer, double seconds);
  // Brings every rank's standing to the board, and its call `sequence`. Returns those that did not answer. It does not
  // wait for ranks that the board shows as silent.
  std::vector<int> survey(uint64_t sequence);
  // Infinity until the peer is gone.
  double gone_since(int peer);

 private:
  struct Neighbour {
    int rank;
    Line line;
    // Surveys and reports go on credit. They would otherwise fill a stopped rank's socket, which ends the line.
    size_t unreceipted_out = 0, unreceipted_in = 0;
    std::map<int, Frame> held_back{};  // the latest of each topic
  };
  struct News {
    bool is_known = false;
    bool is_asked = false;
    double answered_at = 0;
    double reported_at = 0;
    uint64_t latest_report = 0;
    double gone_at = std::numeric_limits<double>::infinity();
  };

  void run();
  void attend();
  void hear(Neighbour& from, const Frame& frame);
  void hear_history(int rank, std::string_view body);
  void hear_survey(const Frame& frame, const Neighbour* from);
  void hear_report(const Frame& frame, const Neighbour& from);
  void note_ending(const Neighbour& neighbour);
  void note_death(int rank, const Neighbour* from);
  void spread_failure();
  void spread(const Frame& frame, const Neighbour* except);
  // `topic` is the rank that a report is of, or -1 for a survey.
  void gossip(int topic, const Frame& frame, const Neighbour* except);
  static void send_held_back(Neighbour& neighbour);
  static void give_receipt(Neighbour& from, const Frame& frame);
  std::string history() const;

  Board& board_;
  const int rank_;
  const double seconds_to_cut_off_;
  const Tick tick_;
  Bell bell_;
  std::mutex mutex_;
  std::condition_variable heard_;
  std::list<Neighbour> neighbours_;
  std::vector<News> news_;                           // by rank
  std::set<std::pair<uint64_t, uint64_t>> surveys_;  // those lately seen: number and sequence
  uint64_t reports_ = 0;
  uint64_t surveyed_sequence_ = 0;
  double surveyed_at_ = 0;
  std::optional<int> cut_off_;
  bool has_spread_failure_ = false;
  bool is_closing_ = false;
  std::thread thread_;
};

}  // namespace sennit::net
