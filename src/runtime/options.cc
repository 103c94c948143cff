#include "runtime/options.h"

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "base/error.h"
#include "base/settings.h"

namespace sennit {
namespace {

const host::Kernels* read_kernels() {
  const std::string wanted = choice_name(kSimdSetting, read_choice(kSimdSetting));
  std::string supported = "auto";
  for (const host::Kernels* kernels : host::supported_kernels()) {
    if (wanted == "auto" || wanted == kernels->instruction_set) return kernels;
    supported += fmt::format("|{}", kernels->instruction_set);
  }
  fail(SENNIT_ERROR_INVALID_ARGUMENT, "{}=\"{}\" does not run on this CPU. Choose from {}.", kSimdSetting.name, wanted,
       supported);
}

// Ranks pass each other only short errors, and a long path must not crowd out the cause.
std::string name_table(std::string_view path) {
  constexpr size_t kLongest = 70;
  const size_t cut = path.size() - std::min(path.size(), kLongest);
  return fmt::format("{}=\"{}{}\"", kTuningFileSetting.name, cut > 0 ? "..." : "", path.substr(cut));
}

// The program may change its folder later.
std::string absolute(const std::string& path) {
  char here[PATH_MAX];
  return path.starts_with('/') || getcwd(here, sizeof here) == nullptr ? path : fmt::format("{}/{}", &here[0], path);
}

std::string read_recorder_dir() {
  if (const char* given = variable(kRecorderDirSetting.name))
    return given == std::string_view("none") ? "" : absolute(given);
  const char* temporary = variable("TMPDIR");
  return absolute(fmt::format("{}/sennit-{}", temporary != nullptr ? temporary : "/tmp", geteuid()));
}

}  // namespace

void check_struct_size(const char* type, size_t given, size_t first_size) {
  constexpr size_t kLargestPlausible = 4096;
  if (given < first_size || given > kLargestPlausible) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT, "struct_size is {}. Set it to sizeof({}).", given, type);
  }
}

Options Options::read(const sennit_config* config) {
  sennit_config given = sennit_default_config();
  if (config != nullptr) {
    check_struct_size("sennit_config", config->struct_size, offsetof(sennit_config, idle_user_data) + sizeof(void*));
    std::memcpy(&given, config, std::min(config->struct_size, sizeof given));
    const auto* bytes = reinterpret_cast<const char*>(config);
    if (config->struct_size > sizeof given &&
        std::any_of(bytes + sizeof given, bytes + config->struct_size, [](char byte) { return byte != 0; })) {
      fail(SENNIT_ERROR_UNSUPPORTED,
           "the config sets a field that is newer than this library. Upgrade it, or leave the field 0.");
    }
  }
  read_choice(kLogSetting);
  read_choice(kIpVersionSetting);
  warn_of_unknown_variables();
  const char* table_path = variable(kTuningFileSetting.name);
  const std::string table_name = table_path ? name_table(table_path) : "";
  return {.name = given.name != nullptr ? given.name : "",
          .timeout_seconds = read_seconds(kTimeoutSetting, given.timeout_seconds),
          .algorithm = read_forced<Algorithm>(kAlgorithmSetting, given.algorithm),
          .protocol = read_forced<Protocol>(kProtocolSetting, given.protocol),
          .may_read_processes = read_choice(kProcessVmSetting) == 1,
          .kernels = read_kernels(),
          .idle = given.idle,
          .idle_user_data = given.idle_user_data,
          .cuda_blocks = read_number(kCudaBlocksSetting, 0, 1024),
          .cuda_memory_mib = read_number(kCudaMemorySetting, 1, 65536),
          .cuda_p2p = read_choice(kCudaP2pSetting) == 1,
          .gpu_direct = read_forced<bool>(kGpuDirectSetting),
          .cuda_graph_mixing = read_choice(kCudaGraphMixingSetting) == 1,
          .check_pointers = read_choice(kCheckPointersSetting) == 1,
          .round_once = read_choice(kRoundOnceSetting) == 1,
          .reproducible = read_choice(kReproducibleSetting, given.reproducible != 0 ? "1" : nullptr) == 1,
          .nonblocking = given.nonblocking != 0,
          .recorder_dir = read_recorder_dir(),
          .trace_dir = variable(kTraceDirSetting.name) != nullptr ? absolute(variable(kTraceDirSetting.name)) : "",
          .table = table_path ? std::make_shared<tuning::Table>(tuning::read_table(table_path, table_name)) : nullptr,
          .table_name = table_name};
}

}  // namespace sennit
