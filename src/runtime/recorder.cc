#include "runtime/recorder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/settings.h"
#include "runtime/diagnosis.h"

namespace sennit {
namespace {

// All dumps together would otherwise grow with the square of the ranks.
constexpr int kMostRanksInADump = 64;

void write_dump(const Communicator& comm, const Error& failure) {
  constexpr uint32_t kHungMilliseconds = 500;
  const std::string& folder = comm.options.recorder_dir;
  const bool is_hung = comm.board.own().stall.load().milliseconds >= kHungMilliseconds;
  if (folder.empty() || (failure.status() == SENNIT_ERROR_ABORTED && !is_hung)) return;
  Snapshot snapshot = take_snapshot(comm, kMostRanksInADump);
  snapshot.failure = failure;
  const std::string text = text_of(snapshot);
  const Descriptor file = create_file_in(folder, fmt::format("{}-rank{}.jsonl", snapshot.communicator, comm.rank));
  for (std::string_view rest = text; !rest.empty();) {
    const ssize_t written = write(file.get(), rest.data(), rest.size());
    if (written < 0 && errno != EINTR)
      fail(SENNIT_ERROR_SYSTEM, "could not write in {}: {}.", folder, std::generic_category().message(errno));
    rest.remove_prefix(std::max<ssize_t>(written, 0));
  }
  log(LogLevel::kWarn, "rank {} saved its latest calls. `sennit diagnose {}` reads them.", comm.rank, folder);
}

}  // namespace

Snapshot take_snapshot(const Communicator& comm, int most_ranks) {
  const Board& board = comm.board;
  Snapshot snapshot;
  snapshot.communicator = fmt::format("{:016x}", comm.identity.name.high);
  snapshot.name = comm.options.name;
  snapshot.size = comm.size;
  snapshot.rank = comm.rank;
  snapshot.time = std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
  if (board.failed()) snapshot.failure = board.failure();
  const auto add = [&](const auto& ranks) {
    for (const int rank : ranks) {
      if (std::ssize(snapshot.ranks) < most_ranks)
        snapshot.ranks[rank] = {board.whereabouts(rank), board.standing(rank)};
    }
  };
  add(std::array{comm.rank});
  if (snapshot.failure) add(snapshot.failure->culprits());
  if (const Stall stall = board.own().stall.load(); stall && most_ranks > 1) {
    add(stall.awaited());
    add(blame_stall(board.standings(), comm.rank, stall, describer_of(comm)).culprits);
  }
  for (int rank = 0; rank < comm.size; ++rank) add(std::array{rank});
  for (int i = 0; i < kCollectiveCount; ++i)
    snapshot.counts[i] = {board.own().counts[i].calls, board.own().counts[i].bytes};
  snapshot.calls = board.own_calls();
  snapshot.transfers = board.own_transfers();
  return snapshot;
}

void save_record(Communicator& comm, const Error& failure) noexcept {
  const CancellationDisabled uncancellable;
  const std::lock_guard lock(comm.saving_record);
  if (comm.has_saved_record.exchange(true)) return;
  try {
    try {
      write_dump(comm, failure);
    } catch (const Error& error) {
      log(LogLevel::kWarn, "rank {} {} Its latest calls are not saved: set {} to a folder of yours.", comm.rank,
          error.what(), kRecorderDirSetting.name);
    }
  } catch (const std::exception&) {  // out of memory, and the failure itself matters more
  }
}

Descriptor create_file_in(const std::string& folder, const std::string& name) {
  const auto refuse = [&](const std::string& reason) {
    fail(SENNIT_ERROR_SYSTEM, "could not create a file in {}: {}.", folder, reason);
  };
  struct stat own {
  }, above{};
  const bool is_public =
      stat(folder.substr(0, folder.rfind('/') + 1).c_str(), &above) == 0 && (above.st_mode & S_IWOTH) != 0;
  for (size_t end = 0; end != std::string::npos;) {
    end = folder.find('/', end + 1);
    mkdir(folder.substr(0, end).c_str(), is_public ? 0700 : 0777);
  }
  if (is_public && lstat(folder.c_str(), &own) == 0 && own.st_uid != geteuid() && own.st_uid != 0) {
    refuse("it belongs to another user");
  }
  const int number = open((folder + "/" + name).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (number < 0) refuse(std::generic_category().message(errno));
  return {number, "create a file"};
}

}  // namespace sennit
