// The file that `sennit tune` adds to.
#pragma once

#include <string>

#include "runtime/tuning/table.h"

namespace sennit::command {

// The table at `path`, or a new one, ready for a section on `memory` of `system`. Throws if writing it would lose
// anything else, or is not possible.
tuning::Table table_to_extend(const std::string& path, const tuning::System& system, tuning::Memory memory);

// Readers see the old table or the new, whole.
void replace_table(const std::string& path, const tuning::Table& table);

}  // namespace sennit::command
