// The one T that a process's users share. Unlike per_process(), it lasts only while one of them holds it.
#pragma once

#include <memory>
#include <mutex>

#include "base/process.h"

namespace sennit {

// Any thread.
template <class T>
class Latest {
 public:
  // Null if nothing holds it.
  static std::shared_ptr<T> find() {
    return replace([](std::shared_ptr<T> held) { return held; });
  }
  template <class Make>
  static std::shared_ptr<T> find_or(const Make& make) {
    return replace([&](std::shared_ptr<T> held) { return held != nullptr ? held : make(); });
  }
  // `choose` gets what find() would, and returns the latest from now on.
  template <class Choose>
  static std::shared_ptr<T> replace(const Choose& choose) {
    Latest& latest = per_process<Latest>();
    const std::lock_guard lock(latest.mutex_);
    std::shared_ptr<T> chosen = choose(latest.held_.lock());
    latest.held_ = chosen;
    return chosen;
  }

 private:
  std::mutex mutex_;
  std::weak_ptr<T> held_;
};

}  // namespace sennit
