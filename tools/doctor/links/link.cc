#include "doctor/links/link.h"

#include "report/words.h"

namespace sennit::command::doctor {

std::string sort_of(const Link& link, const Seats& seats) {
  std::string sort = text_in(link.transport);
  if (link.path[0] != '\0') sort += " over " + text_in(link.path);
  if (link.on_gpus && seats[link.from].machine != seats[link.to].machine) sort += " for GPUs";
  return sort;
}

std::map<std::string, std::vector<size_t>> indices_by_sort(const Links& links, const Seats& seats) {
  std::map<std::string, std::vector<size_t>> sorts;
  for (size_t i = 0; i < links.size(); ++i) sorts[sort_of(links[i], seats)].push_back(i);
  return sorts;
}

std::string end_name(const Link& link, int rank, const Seats& seats) {
  const Seat& seat = seats[rank];
  if (link.on_gpus) return fmt::format("rank {} ({}, GPU {})", rank, text_in(seat.host), text_in(seat.gpu));
  if (seats[link.from].machine != seats[link.to].machine) return text_in(seat.host);
  return fmt::format("rank {} ({})", rank, text_in(seat.host));
}

std::string rate_text(double gbps) {
  const double bits = 8 * gbps;
  return bits >= 1 ? three_digits(bits) + " Gb/s" : three_digits(1e3 * bits) + " Mb/s";
}

std::string latency_text(double microseconds) {
  return microseconds < 1e3 ? three_digits(microseconds) + " us" : three_digits(microseconds / 1e3) + " ms";
}

}  // namespace sennit::command::doctor
