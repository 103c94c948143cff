#include "observe/asking.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <list>
#include <thread>

#include "base/descriptor.h"
#include "base/wait.h"
#include "failure.h"
#include "runtime/insight/beacon.h"

namespace sennit::command::observe {
namespace {

namespace fs = std::filesystem;

// Processes come and go meanwhile.
std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error))
    entries.push_back(entry->path());
  return entries;
}

Descriptor open_beacon(const fs::path& process) {
  const std::string target = fmt::format("/memfd:{} (deleted)", Beacon::kLabel);
  for (const fs::path& link : entries_of(process / "fd")) {
    std::error_code error;
    if (fs::read_symlink(link, error) != target) continue;
    const int number = open(link.c_str(), O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (number < 0) continue;
    Descriptor file(number, "open a process's beacon");
    // The number may have passed to another file since it was read.
    struct stat status {};
    if (fs::read_symlink(fmt::format("/proc/self/fd/{}", number), error) == target && fstat(number, &status) == 0 &&
        static_cast<size_t>(status.st_size) >= page_size()) {
      return file;
    }
  }
  return {};
}

class Question {
 public:
  Question(int process, Descriptor file) : pid(process), file_(std::move(file)), header_(file_, 0, page_size()) {}

  // Whether the answer is there.
  bool advance() {
    Beacon& beacon = *reinterpret_cast<Beacon*>(header_.data());
    if (!number_ && flock(file_.get(), LOCK_EX | LOCK_NB) == 0) number_ = ++beacon.asked;
    if (!number_) return false;
    if (beacon.answered != *number_) {
      wake_if_asleep(beacon.asleep);
      return false;
    }
    constexpr uint64_t kLongestAnswer = 1 << 30;
    answer.resize(std::min<uint64_t>(beacon.answer_bytes, kLongestAnswer));
    answer.resize(std::max<ssize_t>(0, pread(file_.get(), answer.data(), answer.size(), Beacon::kAnswerOffset)));
    return true;
  }
  // A stopped process need not be waited for.
  bool is_hopeless() const {
    std::string status;
    std::getline(std::ifstream(fmt::format("/proc/{}/stat", pid)), status);
    const size_t end_of_name = status.rfind(") ");
    return end_of_name == std::string::npos ||
           std::string_view("TtZ").find(status[end_of_name + 2]) != std::string::npos;
  }

  const int pid;
  std::string answer;

 private:
  Descriptor file_;
  Mapping header_;
  std::optional<uint32_t> number_;
};

}  // namespace

Answers ask_processes(std::optional<int> pid) {
  constexpr double kSecondsToAnswer = 5;
  std::list<Question> open;
  for (const fs::path& process : pid ? std::vector<fs::path>{fmt::format("/proc/{}", *pid)} : entries_of("/proc")) {
    const int number = std::atoi(process.filename().c_str());
    if (Descriptor file = number > 0 ? open_beacon(process) : Descriptor()) open.emplace_back(number, std::move(file));
  }
  Answers answers;
  for (const double deadline = now_seconds() + kSecondsToAnswer; !open.empty();) {
    open.remove_if([&](Question& question) {
      if (question.advance()) {
        if (question.answer.empty()) return true;
        for (Reading& reading : read_snapshots(question.answer)) {
          if (reading.is_whole && reading.ranks.contains(reading.rank)) answers.snapshots.push_back(std::move(reading));
        }
        return true;
      }
      if (now_seconds() < deadline && !question.is_hopeless()) return false;
      answers.silent.push_back(question.pid);
      return true;
    });
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return answers;
}

}  // namespace sennit::command::observe
