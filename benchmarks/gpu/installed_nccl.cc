#include "installed_nccl.h"

#include <dlfcn.h>
#include <fmt/core.h>

namespace sennit::benchmark {
namespace {

constexpr int kNcclFloat32 = 7;
constexpr int kNcclSum = 0;

}  // namespace

Nccl::Nccl(const std::string& library) : library_(dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (library_ == nullptr)
    throw Unavailable(fmt::format("NCCL did not load: {}. Give its path with --nccl", dlerror()));
  find(get_version_, "ncclGetVersion");
  find(get_error_string_, "ncclGetErrorString");
  find(init_all_, "ncclCommInitAll");
  find(destroy_, "ncclCommDestroy");
  find(group_start_, "ncclGroupStart");
  find(group_end_, "ncclGroupEnd");
  find(all_reduce_, "ncclAllReduce");
}

Nccl::~Nccl() {
  // After a failure its kernels may never end, and destroying would wait for them.
  if (std::uncaught_exceptions() > 0) return;
  for (Comm comm : comms_) destroy_(comm);
}

template <typename Function>
void Nccl::find(Function*& function, const char* name) const {
  function = reinterpret_cast<Function*>(dlsym(library_, name));
  if (function == nullptr) throw std::runtime_error(fmt::format("{}. Give NCCL 2 with --nccl.", dlerror()));
}

void Nccl::check_nccl(int result) const {
  if (result != 0) throw std::runtime_error(fmt::format("NCCL: {}", get_error_string_(result)));
}

bool Nccl::is_stand_in() const { return dlsym(library_, "sennit_stands_in_for_nccl") != nullptr; }

std::string Nccl::description() const {
  int version = 0;
  check_nccl(get_version_(&version));
  if (is_stand_in()) return "a STAND-IN for NCCL, which only forwards to Sennit";
  Dl_info file{};
  dladdr(reinterpret_cast<void*>(get_version_), &file);
  const int major = version < 10000 ? 1000 : 10000;  // the minor number gained a digit in 2.9
  return fmt::format("NCCL {}.{}.{} ({})", version / major, version % major / 100, version % 100, file.dli_fname);
}

void Nccl::connect(int gpus) {
  std::vector<Comm> comms(gpus);
  check_nccl(init_all_(comms.data(), gpus, nullptr));
  comms_ = comms;
}

void Nccl::all_reduce(const Rig& rig) const {
  check_nccl(group_start_());
  for (size_t i = 0; i < comms_.size(); ++i) {
    const Rig::Rank& rank = rig.ranks()[i];
    check_nccl(all_reduce_(rank.input, rank.output, rig.count(), kNcclFloat32, kNcclSum, comms_[i], rank.stream));
  }
  check_nccl(group_end_());
}

}  // namespace sennit::benchmark
