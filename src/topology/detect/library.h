// A library that the machine may lack.
#pragma once

#include <dlfcn.h>

namespace sennit::topo {

// It is never unloaded, since drivers leave threads and handlers behind.
class OptionalLibrary {
 public:
  explicit OptionalLibrary(const char* name) : handle_(dlopen(name, RTLD_NOW | RTLD_LOCAL)) {}

  // Null if the library or the function is missing.
  template <class Function>
  Function* find(const char* name) const {
    return handle_ == nullptr ? nullptr : reinterpret_cast<Function*>(dlsym(handle_, name));
  }

 private:
  void* handle_;
};

}  // namespace sennit::topo

// With the type that a header declares for it.
#define SENNIT_FIND(library, function) (library).find<decltype(function)>(#function)
