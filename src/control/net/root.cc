#include "control/net/root.h"

#include "control/net/rank_tree.h"
#include "control/socket.h"

namespace sennit::net {
namespace {

constexpr int kLargestPlausibleSize = 1 << 20;
constexpr size_t kLongestText = 500;

std::string sign_name(const Token& job, const std::string& host) {
  return fmt::format("sennit-root-{}-{:x}", job.hex(), hash_text(host));
}

}  // namespace

Root::Root(std::shared_ptr<Station> station, const Credentials& credentials, const std::string& host)
    : sign_name_(sign_name(credentials.job, host)),
      door_(std::move(station), credentials, kRootRank,
            [this](const Claim& claim, std::string_view note) { return Reply{receive(claim, note)}; }) {}

bool Root::is_in_use(const Credentials& credentials, const std::string& host) {
  return static_cast<bool>(try_connect(sign_name(credentials.job, host)));
}

// An empty answer tells the caller to come again, for the job's next communicator.
std::string Root::receive(const Claim& claim, std::string_view note) {
  if (has_seen_all_) return "";
  if (!sign_of_use_) sign_of_use_ = try_listen(sign_name_);
  while (sign_of_use_ && try_accept(sign_of_use_)) continue;
  const std::optional<CheckIn> check_in = take<CheckIn>(note);
  std::string acquaintances;
  if (claim.versions != Versions{}) {
    note_conflict({SENNIT_ERROR_MISMATCH, describe_version_conflict(kRootRank, {}, claim.from, claim.versions)});
  } else if (!check_in || claim.from < 0 || claim.from >= check_in->size || check_in->size > kLargestPlausibleSize) {
    return "";
  } else if (check_in->kind == CheckIn::kExcuse) {
    note_conflict(failure_in({FrameType::kFailure, std::string(note)}));
  } else if (check_in->kind == CheckIn::kArrival) {
    acquaintances = admit(claim.from, *check_in);
  }
  if (conflict_)
    return bytes_of(RootAnswer{conflict_->status()}) + std::string(conflict_->what()).substr(0, kLongestText);
  const auto count = static_cast<uint32_t>(acquaintances.size() / sizeof(Acquaintance));
  return bytes_of(RootAnswer{SENNIT_SUCCESS, count}) + acquaintances + name_missing_ranks();
}

std::string Root::admit(int rank, const CheckIn& check_in) {
  if (arrived_.empty()) {
    size_ = check_in.size;
    first_rank_ = rank;
  }
  if (check_in.size != size_) {
    note_conflict({SENNIT_ERROR_MISMATCH,
                   fmt::format("rank {} gave the size as {}, and rank {} as {}. Every rank must give the same size.",
                               first_rank_, size_, rank, check_in.size)});
  } else if (arrived_.try_emplace(rank, check_in.contact).first->second.station != check_in.contact.station) {
    note_conflict({SENNIT_ERROR_INVALID_USAGE,
                   fmt::format("rank {} is claimed twice. Give each process a rank of its own, and each communicator "
                               "its own unique id or job its own MASTER_PORT or SENNIT_ROOT.",
                               rank)});
  }
  if (conflict_) return "";
  std::string acquaintances;
  for (const int neighbour : RankTree(rank, size_).neighbours()) {
    const auto found = arrived_.find(neighbour);
    if (found != arrived_.end()) acquaintances += bytes_of(Acquaintance{neighbour, found->second});
  }
  if (std::ssize(arrived_) == size_) {
    sign_of_use_ = {};
    has_seen_all_ = true;
  }
  return acquaintances;
}

void Root::note_conflict(const Error& error) {
  if (!conflict_) conflict_ = error;
}

std::string Root::name_missing_ranks() const {
  std::vector<int> missing;
  for (int rank = 0; rank < size_; ++rank) {
    if (!arrived_.contains(rank)) missing.push_back(rank);
  }
  const std::string text = missing.empty() ? "" : name_ranks(missing);
  return text.size() <= kLongestText ? text : text.substr(0, text.rfind(',', kLongestText)) + ", ...";
}

}  // namespace sennit::net
