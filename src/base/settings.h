// Every environment variable that configures Sennit.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace sennit {

struct Setting {
  const char* name;
  const char* values;  // the choices, separated by "|", or a unit
  const char* fallback;
  const char* meaning;
};

inline constexpr Setting kLogSetting{"SENNIT_LOG", "error|warn|info|debug", "warn", "How much goes to standard error."};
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
inline constexpr Setting kTopoFileSetting{
    "SENNIT_TOPO_FILE", "path", "", "A topology file to lay over what is detected. Without it, NCCL_TOPO_FILE serves."};
inline constexpr Setting kTuningFileSetting{"SENNIT_TUNING_FILE", "path", "",
                                            "A table from `sennit tune`. The same table on all ranks."};

std::span<const Setting> settings_table();

// The variable's text, or null if it is unset or empty.
const char* variable(const char* name);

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

// Logs each SENNIT_ variable that is not in the table, once in a process.
void warn_of_unknown_variables();

}  // namespace sennit
