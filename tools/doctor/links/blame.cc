// Turns slow links into findings: as few as explain them all.
#include <algorithm>
#include <map>
#include <set>

#include "doctor/links/comparison.h"
#include "report/words.h"

namespace sennit::command::doctor {
namespace {

constexpr size_t kMostNamedLinks = 8;

using Indices = std::vector<size_t>;

// The links of one sort.
class Inquiry {
 public:
  Inquiry(const Links& links, const std::vector<Standing>& standings, const Seats& seats, Indices like)
      : links_(links), standings_(standings), seats_(seats), like_(std::move(like)), sample_(links[like_[0]]) {}

  Findings findings() {
    for (const size_t i : like_) {
      if (standings_[i].is_suspect() && links_[i].retests >= kRetests) slow_.insert(i);
    }
    report_wrong_data();
    report_unconfirmed();
    unexplained_ = slow_;
    if (slow_.size() == like_.size() && like_.size() > 2) blame("every link is slow", like_, {});
    if (sample_.on_gpus && is_between_machines()) blame_ends(true);
    blame_ends(false);
    blame_single_links();
    if (found_.empty()) report_health();
    return found_;
  }

 private:
  bool is_between_machines() const { return seats_[sample_.from].machine != seats_[sample_.to].machine; }
  std::string host(int rank) const { return text_in(seats_[rank].host); }
  std::string name(int rank) const { return end_name(sample_, rank, seats_); }
  std::string link_name(const Link& link) const { return name(link.from) + " to " + name(link.to); }

  void add(Level level, const std::string& text, const std::string& remedy, const std::set<std::string>& hosts = {}) {
    found_.push_back({"links", level, sort_of(sample_, seats_) + ": " + text, remedy, {hosts.begin(), hosts.end()}});
  }

  const char* remedy() const {
    if (!is_between_machines()) {
      return sample_.on_gpus ? "See `sennit topo` and `nvidia-smi nvlink --status` there, and what else uses the GPUs."
                             : "See what else runs on those ranks' CPUs, and that their memory is on their NUMA node.";
    }
    return text_in(sample_.transport) == "tcp"
               ? "Look there for shaping (`tc qdisc`), the speed and errors (`ethtool`, `ip -s link`) and other "
                 "traffic; then at the cable and the switch's port."
               : "Look there at the port's rate and errors (`ibstat`, `perfquery`) and PCIe link (`sennit topo`); "
                 "then at the cable and the switch's port.";
  }

  void blame(const std::string& text, const Indices& links, const std::set<std::string>& hosts) {
    const size_t worst = std::ranges::min(links, {}, [&](size_t i) { return links_[i].gbps; });
    const Standing& standing = standings_[worst];
    std::vector<std::string> figures;
    if (standing.lacks_rate) {
      figures.push_back(fmt::format("{} where {} {}", rate_text(links_[worst].gbps),
                                    standing.is_by_nominal ? "the ports' rate is" : "like links carry",
                                    rate_text(standing.usual_gbps)));
    }
    if (standing.lags) {
      figures.push_back(fmt::format("a latency of {} where like links have {}", latency_text(links_[worst].latency_us),
                                    latency_text(standing.usual_latency_us)));
    }
    // Shared memory is only as fast as two CPUs happen to be.
    const bool is_wire = sample_.on_gpus || is_between_machines();
    add(is_wire ? Level::kProblem : Level::kAdvice, text + ": " + joined(figures, ", and "), remedy(), hosts);
    for (const size_t i : links) unexplained_.erase(i);
  }

  // An end is at fault if it is slow with all its partners, and has several.
  void blame_ends(bool by_machine) {
    struct End {
      int rank = 0;
      Indices sent, received;
    };
    std::map<uint64_t, End> ends;
    for (const size_t i : like_) {
      for (const int rank : {links_[i].from, links_[i].to}) {
        End& end = ends[by_machine ? seats_[rank].machine : rank];
        end.rank = rank;
        (rank == links_[i].from ? end.sent : end.received).push_back(i);
      }
    }
    const auto is_at_fault = [&](const Indices& links) {
      std::set<uint64_t> parties;
      for (const size_t i : links) {
        if (!slow_.contains(i)) return false;
        for (const int rank : {links_[i].from, links_[i].to}) parties.insert(by_machine ? seats_[rank].machine : rank);
      }
      return parties.size() > 2 && std::ranges::any_of(links, [&](size_t i) { return unexplained_.contains(i); });
    };
    for (const auto& [key, end] : ends) {
      const bool sends = is_at_fault(end.sent), receives = is_at_fault(end.received);
      if (!sends && !receives) continue;
      Indices links = sends ? end.sent : Indices();
      if (receives) links.insert(links.end(), end.received.begin(), end.received.end());
      blame(fmt::format("{} {} all {} partners tested", by_machine ? host(end.rank) : name(end.rank),
                        !receives ? "sends slowly to"
                        : !sends  ? "receives slowly from"
                                  : "is slow to and from",
                        partners_in(end.sent, by_machine)),
            links, {host(end.rank)});
    }
  }

  size_t partners_in(const Indices& sent, bool by_machine) const {
    std::set<uint64_t> partners;
    for (const size_t i : sent) partners.insert(by_machine ? seats_[links_[i].to].machine : links_[i].to);
    return partners.size();
  }

  void blame_single_links() {
    for (size_t named = 0; !unexplained_.empty(); ++named) {
      const Indices left(unexplained_.begin(), unexplained_.end());
      if (named == kMostNamedLinks) return blame(counted(left.size(), "more slow link"), left, {});
      const size_t worst = std::ranges::min(left, {}, [&](size_t i) { return links_[i].gbps; });
      const Link& link = links_[worst];
      const auto back =
          std::ranges::find_if(left, [&](size_t i) { return links_[i].from == link.to && links_[i].to == link.from; });
      const bool is_mutual = back != left.end();
      blame(fmt::format("the link from {} is slow{}", link_name(link), is_mutual ? ", both ways" : ""),
            is_mutual ? Indices{worst, *back} : Indices{worst}, {host(link.from), host(link.to)});
    }
  }

  void report_wrong_data() {
    for (const size_t i : like_) {
      const Link& link = links_[i];
      if (link.wrong_words == 0) continue;
      add(Level::kProblem, fmt::format("{} arrived wrong from {}", counted(link.wrong_words, "word"), link_name(link)),
          sample_.on_gpus ? "Trust no results from there. Try SENNIT_CUDA_P2P=0 and SENNIT_GPU_DIRECT=0, and see dmesg."
                          : "Trust no results from there. See dmesg, and test the machines' memory and NICs.",
          {host(link.from), host(link.to)});
    }
  }

  void report_unconfirmed() {
    Indices left = like_;
    std::erase_if(left, [&](size_t i) { return !standings_[i].is_suspect() || slow_.contains(i); });
    if (left.empty()) return;
    add(Level::kUnchecked,
        fmt::format("{} seemed slow, as from {}, but time ran out for retests", counted(left.size(), "link"),
                    link_name(links_[left[0]])),
        "Raise --seconds.");
  }

  void report_health() {
    const bool is_alone = like_.size() <= 2 && is_between_machines() && nominal_gbps(sample_, seats_) == 0;
    const std::string intact = counted(like_.size(), "link") + " carried their data intact";
    if (text_in(sample_.transport) == "cuda_host") {
      add(Level::kAdvice, intact + ", but through host memory: peer access is off, or failed its test",
          "Run with SENNIT_LOG=info for the reason, and see the findings on ACS and the IOMMU.");
    } else if (sample_.on_gpus && seats_[sample_.from].is_simulated) {
      add(Level::kUnchecked, intact + ", but simulated GPUs have no speed to judge", "Run this on real GPUs.");
    } else if (std::ranges::any_of(like_, [&](size_t i) { return standings_[i].is_in_doubt; })) {
      add(Level::kUnchecked, intact + ", but the machines were too busy for their rates to be compared",
          "Run this again when they are idle.");
    } else if (is_alone) {
      add(Level::kUnchecked,
          intact + " and are about as fast, but there is no other pair and no nominal rate to judge by",
          "Add a third machine, or compare the rate with what the network should carry.");
    } else {
      add(Level::kPassed, intact + ", and none is slow", "");
    }
  }

  const Links& links_;
  const std::vector<Standing>& standings_;
  const Seats& seats_;
  const Indices like_;
  const Link& sample_;
  std::set<size_t> slow_, unexplained_;
  Findings found_;
};

}  // namespace

Findings judge_links(const Links& links, const Seats& seats) {
  const std::vector<Standing> standings = compare_links(links, seats);
  Findings all;
  for (const auto& [sort, like] : indices_by_sort(links, seats)) {
    const Findings found = Inquiry(links, standings, seats, like).findings();
    all.insert(all.end(), found.begin(), found.end());
  }
  return all;
}

}  // namespace sennit::command::doctor
