#include "base/error.h"

#include <cerrno>
#include <new>
#include <system_error>

namespace sennit {
namespace {

const char* remedy_for(int error_number) {
  switch (error_number) {
    case EMFILE:
    case ENFILE:
      return " Raise the limit on open files (ulimit -n).";
    case ENOMEM:
    case ENOSPC:
      return " Free some memory, or raise the memory limit (ulimit -v, or the container's).";
    case EAGAIN:
      return " Raise the limit on threads and processes (ulimit -u).";
    case EFBIG:
      return " Shared memory counts as a file: raise the limit on file size (ulimit -f).";
    default:
      return "";
  }
}

}  // namespace

std::string describe_system_error(const std::string& action, int error_number) {
  return fmt::format("could not {}: {}.{}", action, std::generic_category().message(error_number),
                     remedy_for(error_number));
}

void fail_system(const char* action) {
  const int error_number = errno;
  throw Error(SENNIT_ERROR_SYSTEM, describe_system_error(action, error_number));
}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {SENNIT_ERROR_SYSTEM, describe_system_error("allocate memory", ENOMEM)};
  } catch (const std::system_error& error) {
    return {SENNIT_ERROR_SYSTEM, describe_system_error("get a thread or a lock", error.code().value())};
  } catch (const std::exception& error) {
    return {SENNIT_ERROR_INTERNAL, fmt::format("unexpected exception: {}. Please report this.", error.what())};
  } catch (...) {
    return {SENNIT_ERROR_ABORTED, "a callback threw an exception. Callbacks must catch their own."};
  }
}

}  // namespace sennit
