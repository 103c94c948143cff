#include "support/status.h"

#include <algorithm>
#include <cctype>

namespace sennit::test {

testing::AssertionResult succeeded(sennit_status status) {
  if (status == SENNIT_SUCCESS) return testing::AssertionSuccess();
  return testing::AssertionFailure() << sennit_status_string(status) << ": " << sennit_last_error();
}

testing::AssertionResult failed_with(sennit_status status, sennit_status expected,
                                     std::initializer_list<std::string_view> words) {
  if (status != expected) {
    return testing::AssertionFailure() << "expected \"" << sennit_status_string(expected) << "\", got \""
                                       << sennit_status_string(status) << "\"; last error: " << sennit_last_error();
  }
  for (const std::string_view word : words) {
    if (!mentions(sennit_last_error(), word)) {
      return testing::AssertionFailure() << "the error does not mention \"" << word << "\": " << sennit_last_error();
    }
  }
  return testing::AssertionSuccess();
}

bool mentions(std::string_view text, std::string_view word) {
  const auto same = [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); };
  return std::search(text.begin(), text.end(), word.begin(), word.end(), same) != text.end();
}

std::string rank_name(int rank) { return "rank " + std::to_string(rank); }

}  // namespace sennit::test
