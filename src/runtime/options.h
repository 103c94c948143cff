// A caller's config with the variables laid over it, checked.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "collectives/choice.h"
#include "kernels/host/arithmetic.h"
#include "protocol/link_memory.h"
#include "runtime/tuning/table.h"

namespace sennit {

struct Options {
  // `config` may be null. Throws on a bad field or variable.
  static Options read(const sennit_config* config);

  std::string name;
  double timeout_seconds = 0;
  std::optional<Algorithm> algorithm;
  std::optional<Protocol> protocol;
  bool may_read_processes = true;
  const host::Kernels* kernels = nullptr;
  sennit_idle_fn idle = nullptr;
  void* idle_user_data = nullptr;
  uint32_t cuda_blocks = 0;
  uint32_t cuda_memory_mib = 0;
  bool cuda_p2p = true;
  std::optional<bool> gpu_direct;
  bool cuda_graph_mixing = true;
  bool check_pointers = false;
  bool round_once = true;  // 8- and 16-bit floats keep to the algorithms that do
  bool reproducible = false;
  bool nonblocking = false;
  std::string recorder_dir{};  // empty for none
  std::string trace_dir{};     // likewise
  std::thread::id maker = std::this_thread::get_id();
  std::shared_ptr<const tuning::Table> table;  // null if there is none
  std::string table_name;                      // for messages
  Tuning gpu_tuning{};                         // settled while the communicator forms; empty without a table
};

// Throws unless `given` could be the size of some release's struct, the first of which had `first_size` bytes.
void check_struct_size(const char* type, size_t given, size_t first_size);

}  // namespace sennit
