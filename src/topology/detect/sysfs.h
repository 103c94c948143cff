// The kernel's description of the machine. What is missing or forbidden reads as empty.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace sennit::topo {

// Whether hwloc's variables describe a machine to take in place of this one.
bool is_machine_described();

// Paths begin as "/sys/" or "/proc/". They lie under HWLOC_FSROOT if that is set; else a described machine has none.
class Sysfs {
 public:
  Sysfs();

  bool has(const std::string& path) const;
  // The first line.
  std::string text(const std::string& path) const;
  // With which the text begins, as 16 for "16.0 GT/s" or 0x10de for that.
  double number(const std::string& path, double otherwise = 0) const;
  // The names in a folder, with "mlx5_2" before "mlx5_10".
  std::vector<std::string> list(const std::string& path) const;
  // The folders on the way to it, with links resolved.
  std::vector<std::string> way_to(const std::string& path) const;
  // The first CPU's entry in /proc/cpuinfo.
  std::string cpu_info(const std::string& key) const;
  // Up to 4096 bytes, which may be binary.
  std::string first_page(const std::string& path) const;

 private:
  std::optional<std::string> root_;
};

// Of a list as "0-3,8".
std::vector<int> numbers_in_list(const std::string& list);

}  // namespace sennit::topo
