#include "runtime/tuning/table.h"

#include <algorithm>

namespace sennit::tuning {

const Tuning* Table::find(Memory memory, uint32_t ranks) const {
  for (const Section& section : sections) {
    if (section.memory == memory && section.ranks == ranks) return &section.tuning;
  }
  return nullptr;
}

Tuning& Table::section(Memory memory, uint32_t ranks) {
  for (Section& section : sections) {
    if (section.memory == memory && section.ranks == ranks) return section.tuning;
  }
  return sections.emplace_back(Section{memory, ranks, {}}).tuning;
}

bool Table::has(Memory memory) const {
  return std::any_of(sections.begin(), sections.end(),
                     [&](const Section& section) { return section.memory == memory; });
}

void clear_sizes(Tuning& tuning, Collective collective, uint64_t from_bytes, uint64_t to_bytes) {
  std::vector<Tuning::Row> kept;
  for (const Tuning::Row& row : tuning.rows) {
    if (row.collective != collective) {
      kept.push_back(row);
      continue;
    }
    if (row.from_bytes < from_bytes) {
      kept.push_back({collective, row.from_bytes, std::min(row.to_bytes, from_bytes - 1), row.choice});
    }
    if (row.to_bytes > to_bytes) {
      kept.push_back({collective, std::max(row.from_bytes, to_bytes + 1), row.to_bytes, row.choice});
    }
  }
  tuning.rows = std::move(kept);
}

}  // namespace sennit::tuning
