#include "support/failure_relay.h"

#include <gtest/gtest-spi.h>
#include <unistd.h>

#include <cstdlib>
#include <sstream>
#include <string>

namespace sennit::test {
namespace {

constexpr int kMostReported = 12;  // one fault in a loop over cases tends to fail all the rest

thread_local int thread_rank = -1;

class Recorder : public testing::ScopedFakeTestPartResultReporter {
 public:
  explicit Recorder(int descriptor)
      : ScopedFakeTestPartResultReporter(INTERCEPT_ALL_THREADS, nullptr), descriptor_(descriptor) {}

  void ReportTestPartResult(const testing::TestPartResult& result) override {
    if (!result.failed()) return;
    std::ostringstream record;
    record << (result.file_name() != nullptr ? result.file_name() : "") << '\0' << result.line_number() << '\0';
    if (thread_rank >= 0) record << "On rank " << thread_rank << ": ";
    record << result.message() << '\0';
    const std::string bytes = record.str();
    if (write(descriptor_, bytes.data(), bytes.size()) < 0) std::abort();
  }

 private:
  int descriptor_;
};

}  // namespace

void FailureRelay::divert() const { static const Recorder recorder(records_.descriptor()); }

void FailureRelay::label_thread(int rank) { thread_rank = rank; }

bool FailureRelay::any() const { return !records_.text().empty(); }

void FailureRelay::report() const {
  std::istringstream records(records_.text());
  std::string file, line, message;
  for (int reported = 0; reported < kMostReported; ++reported) {
    for (std::string* field : {&file, &line, &message}) {
      if (!std::getline(records, *field, '\0')) return;
    }
    ADD_FAILURE_AT(file.c_str(), std::stoi(line)) << message;
  }
}

}  // namespace sennit::test
