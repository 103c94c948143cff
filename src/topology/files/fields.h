// The small notations that the formats share. None depends on the locale.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sennit::topo {

// Takes the next run of characters other than `separators` off `text`. Empty at the end.
std::string_view take_word(std::string_view& text, std::string_view separators = " \t\n");
bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes);

// The whole text, in `base`, or in hexadecimal after "0x".
std::optional<int64_t> parse_integer(std::string_view text, int base = 10);
// The N of "PREFIXN", as in "GPU3", if it can be a GPU's index. Else -1.
int number_after(std::string_view prefix, std::string_view text);
// The number that begins the text, as in "16.0 GT/s". Zero if no digit begins it.
double leading_number(std::string_view text);

// "0000:3b:00.0", from that, "00000000:3B:00.0" or "3b:00.0". Empty for anything else.
std::string canonical_bus_id(std::string_view text);

// The ascending set bits of "000000ff,ffff0000" or hwloc's "0x00000003,,0x0". Nothing, if it is malformed or too high.
std::optional<std::vector<int>> parse_mask(std::string_view text);
// "0-7,64-71", from ascending numbers.
std::string to_cpu_list(const std::vector<int>& cpus);
bool is_cpu_list(std::string_view text);

// Cpu::arch, from the name that uname gives.
std::string nccl_arch(std::string_view uname);

// Valid UTF-8 without control characters, so that a file cannot drive a terminal. Longer text is cut.
std::string printable(std::string_view text, size_t most_bytes = 40);

}  // namespace sennit::topo
