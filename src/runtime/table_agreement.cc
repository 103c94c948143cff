#include "runtime/table_agreement.h"

#include <algorithm>
#include <atomic>

#include "base/error.h"
#include "base/log.h"
#include "base/process.h"
#include "base/settings.h"
#include "topology/detect/detect.h"

namespace sennit {
namespace {

// Not again for each of a program's communicators.
void warn_of_other_system(const Options& options, const TableNote& note) {
  static std::atomic<uint64_t> latest_digest{0};
  if (latest_digest.exchange(note.digest) == note.digest) return;
  const tuning::System &there = options.table->system, here = tuning::System::of(topo::this_machine());
  log(LogLevel::kWarn,
      "{} is for another system, so Sennit ignores {} and uses its cost model. It was measured on {}; this machine has "
      "{}. Run `sennit tune` here, or unset the variable.",
      options.table_name, note.fits_cpus ? "its CUDA sections" : "it",
      note.fits_cpus ? describe(there.gpus) : describe(there.cpus),
      note.fits_cpus ? describe(here.gpus) : describe(here.cpus));
}

}  // namespace

TableNote TableNote::of(const Options& options, bool looks_at_machine) {
  if (options.table == nullptr) return {};
  TableNote note{std::max<uint64_t>(1, hash_text(text_of(*options.table))), looks_at_machine};
  if (!looks_at_machine) return note;
  const tuning::System &there = options.table->system, here = tuning::System::of(topo::this_machine());
  note.fits_cpus = there.cpus == here.cpus;
  note.fits_gpus = note.fits_cpus && there.gpus.stand_for(here.gpus);
  return note;
}

void require_same_table(const std::vector<TableNote>& notes) {
  std::vector<int> like_first, others, with, without;
  for (int rank = 0; rank < static_cast<int>(notes.size()); ++rank) {
    (notes[rank].digest == notes[0].digest ? like_first : others).push_back(rank);
    (notes[rank].digest != 0 ? with : without).push_back(rank);
  }
  if (others.empty()) return;
  // Long lists are cut, to leave room for the remedy.
  const auto listed = [](const std::vector<int>& ranks) {
    const std::string text = name_ranks(ranks);
    return text.size() <= 50 ? text : text.substr(0, text.rfind(',', 45)) + ", ...";
  };
  if (!without.empty()) {
    fail(SENNIT_ERROR_MISMATCH,
         "{} names a tuning table on {}, and is not set on {}. Give all ranks one table, or none.",
         kTuningFileSetting.name, listed(with), listed(without));
  }
  fail(SENNIT_ERROR_MISMATCH, "the tuning table in {} on {} differs from that on {}. Give all ranks the same table.",
       kTuningFileSetting.name, listed(others), listed(like_first));
}

Tuning settle_tuning(const Options& options, const TableNote& of_rank_0, tuning::Memory memory, int rank, int size) {
  if (options.table == nullptr) return {};
  const bool is_host = memory == tuning::Memory::kHost, fits = is_host ? of_rank_0.fits_cpus : of_rank_0.fits_gpus;
  const Tuning* tuning = options.table->find(memory, size);
  if (rank == 0 && (is_host || options.table->has(memory))) {
    const char* kind = tuning::kMemoryNames[static_cast<int>(memory)];
    if (of_rank_0.has_looked && !fits) {
      warn_of_other_system(options, of_rank_0);
    } else if (tuning == nullptr) {
      log(LogLevel::kInfo, "{} has no section for {} ranks on {} memory, so the cost model decides.",
          options.table_name, size, kind);
    } else {
      log(LogLevel::kInfo, "{} gives {} rows for {} ranks on {} memory.", options.table_name, tuning->rows.size(), size,
          kind);
    }
  }
  return fits && tuning != nullptr ? *tuning : Tuning{};
}

}  // namespace sennit
