// A link keeps order and has one lane at each end, so a round's k-th send meets its k-th receive. If the two name the
// same pieces, they agree on the length at any size, and skip the same rounds. So no message outlives its round or
// call.
#include <algorithm>

#include "collectives/verifier/program.h"

namespace sennit::verifier {
namespace {

struct End {
  int track;
  int step;
  int port;
};

struct Ends {
  std::vector<End> sends, receives;
};

class Pairing {
 public:
  Pairing(Program& program, LinkNumbers& numbers) : program_(program), numbers_(numbers) {}

  void run() {
    for (int track = 0; track < std::ssize(program_.tracks); ++track) {
      for (int step = 0; step < std::ssize(program_.tracks[track].steps); ++step) add_ports(track, step);
    }
    for (const Ends& link : links_) check_counts(link);
    for (const Ends& link : links_) {
      for (size_t k = 0; k < link.sends.size(); ++k) join(link.sends[k], link.receives[k]);
    }
    for (const Ends& link : links_) {
      for (size_t k = 0; k < link.sends.size(); ++k) {
        if (out_port(link.sends[k]).loan == Loan::kAnswered) check_answer(link.sends[k], link.receives[k]);
      }
    }
  }

 private:
  Step& step_of(const End& end) { return program_.tracks[end.track].steps[end.step]; }
  Port& in_port(const End& end) { return step_of(end).in[end.port]; }
  Port& out_port(const End& end) { return step_of(end).out[end.port]; }
  Place place_of(const End& end) const { return program_.tracks[end.track].place_of(end.step); }

  void add_ports(int track, int step) {
    const Move& move = program_.tracks[track].steps[step].move;
    for (const Operand& source : move.sources) {
      if (source.space == Space::kLink) add_port({track, step, 0}, source, false);
    }
    for (const Operand& destination : move.destinations) {
      if (destination.space == Space::kLink) add_port({track, step, 0}, destination, true);
    }
  }

  void add_port(End end, const Operand& operand, bool sends) {
    const Place at = place_of(end);
    const int peer = operand.peer.base, channel = program_.tracks[end.track].channel;
    const char* const uses = sends ? "sends to" : "receives from";
    if (peer == at.rank) reject(Flaw::kMalformed, at, "{} its own rank", uses);
    const int link = sends ? numbers_.number_of(at.rank, peer, channel) : numbers_.number_of(peer, at.rank, channel);
    links_.resize(numbers_.count());
    std::vector<End>& ends = sends ? links_[link].sends : links_[link].receives;
    if (!ends.empty() && ends.back().track != end.track) {
      reject(Flaw::kSharedLink, at, "{} rank {} on channel {}, as does {}", uses, peer, channel,
             describe(place_of(ends.back())));
    }
    if (!ends.empty() && ends.back().step == end.step) reject(Flaw::kMalformed, at, "{} rank {} twice", uses, peer);
    std::vector<Port>& ports = sends ? step_of(end).out : step_of(end).in;
    end.port = static_cast<int>(ports.size());
    ports.push_back({link, peer, operand.loan});
    ends.push_back(end);
  }

  void check_counts(const Ends& link) {
    const size_t sent = link.sends.size(), received = link.receives.size();
    if (sent > received) {
      const End& end = link.sends[received];
      reject(Flaw::kUnmatchedMessage, place_of(end), "its message is left over: rank {} takes {} of {} in a round",
             out_port(end).peer, received, sent);
    }
    if (received > sent) {
      const End& end = link.receives[sent];
      reject(Flaw::kUnmatchedMessage, place_of(end), "its message is never sent: rank {} sends {} of {} in a round",
             in_port(end).peer, sent, received);
    }
  }

  void join(const End& send, const End& receive) {
    const int span = step_of(receive).move.span;
    if (step_of(send).move.span != span) {
      reject(Flaw::kLengthMismatch, place_of(receive), "expects span {}, but {} sends span {}", span,
             describe(place_of(send)), step_of(send).move.span);
    }
    if (step_of(send).move.partials.out != step_of(receive).move.partials.in) {
      reject(Flaw::kLengthMismatch, place_of(receive), "it and {} differ on whether the message is a partial sum",
             describe(place_of(send)));
    }
    for (int offset = 0; offset < span; ++offset) {
      const int sent = program_.piece_at(program_.tracks[send.track], step_of(send), offset);
      const int expected = program_.piece_at(program_.tracks[receive.track], step_of(receive), offset);
      if (sent != expected) {
        reject(Flaw::kLengthMismatch, place_of(receive), "expects {}, but {} sends {}",
               program_.call.describe_piece(expected), describe(place_of(send)), program_.call.describe_piece(sent));
      }
    }
    out_port(send).far_track = receive.track;
    in_port(receive).far_track = send.track;
  }

  void check_answer(const End& loan, const End& borrower) {
    const Place at = place_of(loan);
    const std::vector<Port>& replies = step_of(borrower).out;
    const auto reply = std::ranges::find(replies, at.rank, &Port::peer);
    if (reply == replies.end()) {
      reject(Flaw::kBrokenAnswer, at, "{} takes the loan and sends nothing back", describe(place_of(borrower)));
    }
    const Ends& back = links_[reply->link];
    const End& taker = back.receives[std::ranges::find(back.sends, borrower.step, &End::step) - back.sends.begin()];
    if (taker.track != loan.track || taker.step <= loan.step) {
      reject(Flaw::kBrokenAnswer, at, "the answer goes to {}, not to a later Move of this lane",
             describe(place_of(taker)));
    }
    const Move& copy = step_of(taker).move;
    if (copy.sources.size() != 1 || copy.finishes || copy.destinations.size() != 1 ||
        copy.destinations[0].space != Space::kOutput || copy.block.base != at.block) {
      reject(Flaw::kBrokenAnswer, at, "{} must copy the answer to this block of the output, and do nothing else",
             describe(place_of(taker)));
    }
    step_of(taker).takes_answer = true;
  }

  Program& program_;
  LinkNumbers& numbers_;
  std::vector<Ends> links_;
};

}  // namespace

void pair_messages(Program& program, LinkNumbers& links) { Pairing(program, links).run(); }

}  // namespace sennit::verifier
