// A tuning table: the choices that `sennit tune` measured to beat the model's. docs/tuning.md has the format.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "collectives/choice.h"
#include "runtime/tuning/system.h"

namespace sennit::tuning {

inline constexpr size_t kMostTableBytes = 1 << 20;

enum class Memory : uint8_t { kHost, kCuda };
inline constexpr const char* kMemoryNames[] = {"host", "cuda"};

struct Section {
  Memory memory;
  uint32_t ranks;
  Tuning tuning;
};

struct Table {
  // Null if there is none.
  const Tuning* find(Memory memory, uint32_t ranks) const;
  // Adds it if there is none.
  Tuning& section(Memory memory, uint32_t ranks);
  bool has(Memory memory) const;

  System system;
  std::vector<Section> sections;
};

// Leaves these sizes to the model, and keeps what the rows say of others.
void clear_sizes(Tuning& tuning, Collective collective, uint64_t from_bytes, uint64_t to_bytes);

// These two throw a message that begins with `name`, unless every row is one that the library can run.
Table parse_table(std::string_view text, const std::string& name);
Table read_table(const std::string& path, const std::string& name);

// The same for tables that differ only in order or layout.
std::string text_of(Table table);

}  // namespace sennit::tuning
