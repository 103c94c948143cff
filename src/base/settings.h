// Every environment variable that configures Sennit.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sennit {

struct Setting {
  const char* name;
  const char* values;  // the choices, separated by "|", or a unit
  const char* fallback;
  const char* meaning;
};

inline constexpr Setting kLogSetting{"SENNIT_LOG", "error|warn|info|debug", "warn", "How much goes to standard error."};
inline constexpr Setting kLogFileSetting{
    "SENNIT_LOG_FILE", "path", "", "The log is appended there instead. `%h` and `%p` stand for host and process id."};
inline constexpr Setting kTimeoutSetting{
    "SENNIT_TIMEOUT", "seconds", "600",
    "How long init, or a call that makes no progress, waits for a living peer. 0 waits for ever."};
inline constexpr Setting kAlgorithmSetting{
    "SENNIT_ALGORITHM", "auto|one_shot|two_shot|ring|tree|halving_doubling", "auto",
    "Forces an algorithm on the collectives that have it. The same on all ranks."};
inline constexpr Setting kProtocolSetting{"SENNIT_PROTOCOL", "auto|packet|staged|direct", "auto",
                                          "Forces a protocol wherever it can apply. The same on all ranks."};
inline constexpr Setting kProcessVmSetting{"SENNIT_PROCESS_VM", "0|1", "1",
                                           "0 keeps Sennit from calling process_vm_readv, even to probe it."};
inline constexpr Setting kSimdSetting{"SENNIT_SIMD", "auto|avx512|avx2|neon|baseline", "auto",
                                      "The instruction set for arithmetic. Results do not depend on it."};
inline constexpr Setting kCudaBlocksSetting{"SENNIT_CUDA_BLOCKS", "blocks", "0",
                                            "The most blocks that a rank's kernel uses. 0 lets Sennit choose."};
inline constexpr Setting kCudaMemorySetting{
    "SENNIT_CUDA_MEMORY", "MiB", "60",
    "The GPU memory that a rank may take for each communicator. The same on all ranks."};
inline constexpr Setting kCudaP2pSetting{"SENNIT_CUDA_P2P", "0|1", "1",
                                         "0 sends a rank's GPU data through pinned host memory."};
inline constexpr Setting kCudaGraphMixingSetting{
    "SENNIT_CUDA_GRAPH_MIXING", "0|1", "1",
    "0 keeps event nodes out of graphs. The program must then order replays and other calls itself."};
inline constexpr Setting kCheckPointersSetting{
    "SENNIT_CHECK_POINTERS", "0|1", "0",
    "1 asks CUDA about every buffer, and refuses one of the wrong device or kind."};
inline constexpr Setting kRoundOnceSetting{
    "SENNIT_ROUND_ONCE", "0|1", "1",
    "0 lets 8- and 16-bit floats use quicker algorithms that round at each hop. The same on all ranks."};
inline constexpr Setting kReproducibleSetting{
    "SENNIT_REPRODUCIBLE", "0|1", "0",
    "1 makes a reduction's bits depend only on the inputs and the rank count. The same on all ranks."};
inline constexpr Setting kRecorderDirSetting{
    "SENNIT_RECORDER_DIR", "path", "",
    "Where a failed rank saves its latest calls: by default `sennit-UID` in the temporary folder, or `none`."};
inline constexpr Setting kTraceDirSetting{"SENNIT_TRACE_DIR", "path", "",
                                          "Each process writes a Chrome trace of its calls there."};
inline constexpr Setting kTopoFileSetting{
    "SENNIT_TOPO_FILE", "path", "", "A topology file to lay over what is detected. Without it, NCCL_TOPO_FILE serves."};
inline constexpr Setting kTuningFileSetting{"SENNIT_TUNING_FILE", "path", "",
                                            "A table from `sennit tune`. The same table on all ranks."};
inline constexpr Setting kTransportsSetting{
    "SENNIT_TRANSPORTS", "list", "nccl_net,verbs,tcp",
    "The transports between machines, the best first: these, `ucx`, or a plug-in's name or path."};
inline constexpr Setting kInterfacesSetting{"SENNIT_INTERFACES", "list", "",
                                            "Only interfaces whose names start so carry TCP. After `^`, all others do. "
                                            "After `=` or `^=`, names are whole, and may hold `*`."};
inline constexpr Setting kIpVersionSetting{"SENNIT_IP_VERSION", "any|4|6", "any", "Which addresses carry TCP."};
inline constexpr Setting kPortsSetting{"SENNIT_PORTS", "first-last", "",
                                       "The TCP ports to listen on. Each process of a machine takes one."};
inline constexpr Setting kRootSetting{"SENNIT_ROOT", "host:port", "",
                                      "Where rank 0 listens for `sennit_comm_init_env`, whatever the launcher offers."};
inline constexpr Setting kSecretSetting{"SENNIT_SECRET", "secret", "",
                                        "Every connection between machines must prove it. The same on all ranks."};
inline constexpr Setting kHostIdSetting{"SENNIT_HOST_ID", "name", "",
                                        "This machine's name. Ranks with different ones never share memory."};
inline constexpr Setting kGpuDirectSetting{"SENNIT_GPU_DIRECT", "auto|0|1", "auto",
                                           "Whether NICs address GPU memory. 1 tries it at any PCIe distance."};
inline constexpr Setting kVerbsDevicesSetting{"SENNIT_VERBS_DEVICES", "list", "",
                                              "As `SENNIT_INTERFACES`, for RDMA ports such as `mlx5_0:1`."};
inline constexpr Setting kVerbsGidIndexSetting{"SENNIT_VERBS_GID_INDEX", "index", "",
                                               "The GID to use, in place of the best RoCE v2 one."};
inline constexpr Setting kVerbsTrafficClassSetting{"SENNIT_VERBS_TRAFFIC_CLASS", "class", "0",
                                                   "The traffic class of routed RDMA packets."};
inline constexpr Setting kVerbsServiceLevelSetting{"SENNIT_VERBS_SERVICE_LEVEL", "level", "0",
                                                   "The service level of RDMA packets."};
inline constexpr Setting kVerbsPartitionSetting{"SENNIT_VERBS_PKEY_INDEX", "index", "0",
                                                "The entry of the port's table of partition keys to use."};
inline constexpr Setting kVerbsTimeoutSetting{
    "SENNIT_VERBS_TIMEOUT", "exponent", "20",
    "An RDMA packet is sent again after 4.096 us times 2 to this power. 0 waits for ever."};
inline constexpr Setting kVerbsRetriesSetting{"SENNIT_VERBS_RETRIES", "count", "7",
                                              "How often that happens, at most 7, before the link fails."};

std::span<const Setting> settings_table();

// The variable's text; if it is unset or empty, its preset; else null.
const char* variable(const char* name);
// As sennit_preset.
void preset(std::string_view name, const char* value);
// For a module, whose own copy of this code knows no presets.
void read_variables_through(const char* (*reader)(const char* name));

// Which of the setting's choices `text` is, in any case; -1 if none.
int find_choice(const Setting& setting, std::string_view text);
std::string choice_name(const Setting& setting, int choice);

// These take the variable, else the value from the caller's config, else the default, and throw on a bad one.
int read_choice(const Setting& setting, const char* configured = nullptr);
// Infinity stands for "for ever".
double read_seconds(const Setting& setting, double configured);
uint32_t read_number(const Setting& setting, uint32_t least, uint32_t most);
// For a setting whose choices are "auto", then an enumeration's values in order.
template <class Enum>
std::optional<Enum> read_forced(const Setting& setting, const char* configured = nullptr) {
  const int choice = read_choice(setting, configured);
  return choice == 0 ? std::nullopt : std::optional(static_cast<Enum>(choice - 1));
}

// Items separated by commas.
std::vector<std::string> split_list(std::string_view text);
std::vector<std::string> read_list(const Setting& setting);

// A setting that lists the beginnings of names: those to use, or after a "^" those to leave out. After a "=" it
// lists patterns for whole names.
class NameFilter {
 public:
  explicit NameFilter(const Setting& setting);

  bool admits(std::string_view name) const { return patterns_.empty() || matches(name) != excludes_; }
  bool names(std::string_view name) const { return !excludes_ && matches(name); }

 private:
  bool matches(std::string_view name) const;

  std::vector<std::string> patterns_;
  bool excludes_ = false;
  bool is_whole_ = false;
};

// Logs each SENNIT_ variable that is not in the table, once in a process.
void warn_of_unknown_variables();

}  // namespace sennit
