#include "doctor/output.h"

#include <algorithm>
#include <set>
#include <utility>

#include "doctor/links/comparison.h"
#include "report/json_text.h"
#include "report/words.h"

namespace sennit::command::doctor {
namespace {

constexpr const char* kLevelWords[] = {"n/a", "ok", "unchecked", "advice", "PROBLEM"};
constexpr const char* kLevelKeys[] = {"not_needed", "passed", "unchecked", "advice", "problem"};
constexpr size_t kTextColumn = 24, kTextWidth = 76, kMostNamedHosts = 8, kMostListedLinks = 12;

std::vector<std::string> hosts_of(const Seats& seats) {
  std::vector<std::string> hosts;
  std::set<std::string> known;
  for (const Seat& seat : seats) {
    if (known.insert(text_in(seat.host)).second) hosts.push_back(text_in(seat.host));
  }
  return hosts;
}

std::string hosts_phrase(const std::vector<std::string>& hosts) {
  if (hosts.size() <= kMostNamedHosts) return joined(hosts);
  return fmt::format("{} and {} more", joined({hosts.begin(), hosts.begin() + kMostNamedHosts}),
                     hosts.size() - kMostNamedHosts);
}

std::string finding_text(const Finding& finding, size_t all_hosts) {
  // Those on links name their own.
  const bool is_of_some = finding.check != "links" && !finding.hosts.empty() && finding.hosts.size() < all_hosts;
  std::vector<std::string> lines = wrapped(
      is_of_some ? fmt::format("[{}] {}", hosts_phrase(finding.hosts), finding.text) : finding.text, kTextWidth);
  if (!finding.remedy.empty()) {
    for (const std::string& line : wrapped("-> " + finding.remedy, kTextWidth)) lines.push_back(line);
  }
  std::string text, margin = fmt::format("{:<11}{}", kLevelWords[static_cast<int>(finding.level)], finding.check);
  for (const std::string& line : lines) text += fmt::format("{:<{}}{}\n", std::exchange(margin, ""), kTextColumn, line);
  return text;
}

// Of many, the slowest and the fastest of each sort.
std::string links_text(const Report& report) {
  const std::vector<Standing> standings = compare_links(report.links, report.seats);
  std::vector<std::vector<std::string>> rows{{"link", "from", "to", "bandwidth", "latency", ""}};
  for (auto [sort, like] : indices_by_sort(report.links, report.seats)) {
    std::ranges::sort(like, {}, [&](size_t i) { return report.links[i].gbps; });
    for (size_t place = 0; place < like.size(); ++place) {
      if (like.size() > kMostListedLinks && place >= kMostListedLinks - 2 && place + 1 < like.size()) {
        if (place + 2 == like.size())
          rows.push_back({"", fmt::format("({} more)", like.size() + 1 - kMostListedLinks)});
        continue;
      }
      const Link& link = report.links[like[place]];
      const bool is_simulated = link.on_gpus && report.seats[link.from].is_simulated;
      rows.push_back({sort, end_name(link, link.from, report.seats), end_name(link, link.to, report.seats),
                      rate_text(link.gbps), latency_text(link.latency_us),
                      link.wrong_words > 0                   ? "WRONG DATA"
                      : is_simulated                         ? "SIMULATED"
                      : !standings[like[place]].is_suspect() ? ""
                      : link.retests >= kRetests             ? "SLOW"
                                                             : "slow?"});
    }
  }
  return report.links.empty() ? "" : joined(aligned(rows), "\n") + "\n\n";
}

JsonText link_json(const Link& link, const Standing& standing, const Seats& seats) {
  return JsonText::object({{"from", link.from},
                           {"to", link.to},
                           {"device", link.on_gpus ? "cuda" : "host"},
                           {"transport", text_in(link.transport)},
                           {"path", link.path[0] != '\0' ? JsonText(text_in(link.path)) : JsonText()},
                           {"simulated", link.on_gpus && seats[link.from].is_simulated},
                           {"bandwidth_gbps", link.gbps},
                           {"latency_us", link.latency_us},
                           {"wrong_words", link.wrong_words},
                           {"retests", link.retests},
                           {"slow", standing.is_suspect() && link.retests >= kRetests}});
}

}  // namespace

std::string report_text(const Report& report) {
  const std::vector<std::string> hosts = hosts_of(report.seats);
  std::string text = fmt::format("{} on {}\n\n", counted(report.seats.size(), "rank"), hosts_phrase(hosts));
  if (!report.has_formed) text = fmt::format("Only {}, without the rest of the job\n\n", hosts[0]);
  text += links_text(report);
  for (const Finding& finding : report.findings) text += finding_text(finding, hosts.size());
  const auto count = [&](Level level) { return std::ranges::count(report.findings, level, &Finding::level); };
  return text + fmt::format("\nProblems: {}. Advice: {}. Unchecked: {}.\n", count(Level::kProblem),
                            count(Level::kAdvice), count(Level::kUnchecked));
}

std::string report_json(const Report& report, const std::string& version) {
  std::vector<JsonText> ranks, findings, links;
  for (const Seat& seat : report.seats) {
    const JsonText gpu = seat.gpu[0] != '\0' ? JsonText(text_in(seat.gpu)) : JsonText();
    ranks.push_back(JsonText::object({{"host", text_in(seat.host)}, {"gpu", gpu}}));
  }
  for (const Finding& one : report.findings) {
    findings.push_back(JsonText::object({{"check", one.check},
                                         {"level", kLevelKeys[static_cast<int>(one.level)]},
                                         {"hosts", JsonText::list_of(one.hosts)},
                                         {"text", one.text},
                                         {"remedy", one.remedy.empty() ? JsonText() : JsonText(one.remedy)}}));
  }
  const std::vector<Standing> standings = compare_links(report.links, report.seats);
  for (size_t i = 0; i < standings.size(); ++i) links.push_back(link_json(report.links[i], standings[i], report.seats));
  const JsonText whole = JsonText::object({{"format_version", 1},
                                           {"sennit_version", version},
                                           {"healthy", !has_problem(report.findings)},
                                           {"ranks", report.has_formed ? JsonText::list(ranks) : JsonText()},
                                           {"findings", JsonText::list(findings)},
                                           {"links", JsonText::list(links)}});
  return whole.text() + '\n';
}

}  // namespace sennit::command::doctor
