// Set-up and argument checks throw Error; the C boundary turns it into a status and a text.
#pragma once

#include <stdexcept>
#include <string>

#include "base/text.h"
#include "sennit/sennit.h"

namespace sennit {

class Error : public std::runtime_error {
 public:
  Error(sennit_status status, const std::string& text, std::vector<int> culprits = {})
      : std::runtime_error(text), status_(status), culprits_(std::move(culprits)) {}
  sennit_status status() const { return status_; }
  // The ranks at fault, ascending, where that is known.
  const std::vector<int>& culprits() const { return culprits_; }

 private:
  sennit_status status_;
  std::vector<int> culprits_;
};

// Arguments go by value, so that a check on a hot path does not force its operands into memory.
template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(sennit_status status, fmt::format_string<Args...> format,
                                                 Args... args) {  // NOLINT(performance-unnecessary-value-param)
  throw Error(status, fmt::vformat(format, fmt::make_format_args(args...)));
}

// "could not ACTION: REASON.", with the remedy where the error number suggests one.
std::string describe_system_error(const std::string& action, int error_number);
// Throws SENNIT_ERROR_SYSTEM for the current errno.
[[noreturn]] void fail_system(const char* action);

// The exception being handled, whatever its type.
Error current_error();

}  // namespace sennit
