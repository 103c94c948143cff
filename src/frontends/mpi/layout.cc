#include "layout.h"

#include <optional>
#include <vector>

namespace sennit::mpi {
namespace {

struct Envelope {
  explicit Envelope(MPI_Datatype type) {
#if MPI_VERSION >= 4  // where the older query is an error on a type of large counts
    PMPI_Type_get_envelope_c(type, &integers, &addresses, &large_counts, &types, &combiner);
#else
    PMPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner);
#endif
  }
  // Built from no other type, and never freed.
  bool is_predefined() const { return types == 0 && combiner != MPI_COMBINER_STRUCT; }

  std::conditional_t<MPI_VERSION >= 4, MPI_Count, int> integers = 0, addresses = 0, large_counts = 0, types = 0;
  int combiner = MPI_COMBINER_NAMED;
};

// The arguments that a derived type was built from.
struct Contents {
  Contents(MPI_Datatype type, const Envelope& envelope)
      : integers(envelope.integers), addresses(envelope.addresses), types(envelope.types) {
    PMPI_Type_get_contents(type, envelope.integers, envelope.addresses, envelope.types, integers.data(),
                           addresses.data(), types.data());
  }
  ~Contents() {
    for (MPI_Datatype& type : types) {
      if (!Envelope(type).is_predefined()) PMPI_Type_free(&type);
    }
  }
  Contents(const Contents&) = delete;
  Contents& operator=(const Contents&) = delete;

  std::vector<int> integers;
  std::vector<MPI_Aint> addresses;
  std::vector<MPI_Datatype> types;
};

// Follows a type's blocks in the order of its map, while each begins where the one before ended.
class Run {
 public:
  bool append(const Layout& element, int count, MPI_Aint displacement) {
    const auto bytes = static_cast<MPI_Aint>(element.bytes * count);
    if (bytes == 0) return true;
    const MPI_Aint start = displacement + element.first;
    const bool continues = element.is_packed(count) && start == end_.value_or(start);
    end_ = start + bytes;
    return continues;
  }

 private:
  std::optional<MPI_Aint> end_;
};

Layout measure(MPI_Datatype type);

// False wherever there is no proof, which only costs a copy.
bool blocks_are_in_order(MPI_Datatype type, const Envelope& envelope) {
  const Contents contents(type, envelope);
  const std::vector<int>& n = contents.integers;
  const std::vector<MPI_Aint>& at = contents.addresses;
  const Layout element = measure(contents.types[0]);
  Run run;
  const auto all_blocks = [&](auto append) {
    int block = 0;
    while (block < n[0] && append(block)) ++block;
    return block == n[0];
  };
  switch (envelope.combiner) {
    case MPI_COMBINER_DUP:
    case MPI_COMBINER_RESIZED:
      return element.in_order;
    case MPI_COMBINER_CONTIGUOUS:
      return element.is_packed(n[0]);
    case MPI_COMBINER_VECTOR:
      return run.append(element, n[1], 0) && (n[0] == 1 || run.append(element, n[1], n[2] * element.extent));
    case MPI_COMBINER_HVECTOR:
      return run.append(element, n[1], 0) && (n[0] == 1 || run.append(element, n[1], at[0]));
    case MPI_COMBINER_INDEXED:
      return all_blocks([&](int i) { return run.append(element, n[1 + i], n[1 + n[0] + i] * element.extent); });
    case MPI_COMBINER_HINDEXED:
      return all_blocks([&](int i) { return run.append(element, n[1 + i], at[i]); });
    case MPI_COMBINER_INDEXED_BLOCK:
      return all_blocks([&](int i) { return run.append(element, n[1], n[2 + i] * element.extent); });
    case MPI_COMBINER_HINDEXED_BLOCK:
      return all_blocks([&](int i) { return run.append(element, n[1], at[i]); });
    case MPI_COMBINER_STRUCT:
      return all_blocks(
          [&](int i) { return run.append(i == 0 ? element : measure(contents.types[i]), n[1 + i], at[i]); });
    default:
      return false;
  }
}

// The proof walks the whole type, so its verdict is kept on the type, as an attribute that is null for "no".
bool is_in_order(MPI_Datatype type) {
  static int key = [] {
    int created = MPI_KEYVAL_INVALID;
    PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &created, nullptr);
    return created;
  }();
  const Envelope envelope(type);
  if (envelope.is_predefined()) return true;
  void* verdict = nullptr;
  int known = 0;
  PMPI_Type_get_attr(type, key, &verdict, &known);
  if (known == 0) {
    verdict = envelope.large_counts == 0 && blocks_are_in_order(type, envelope) ? &key : nullptr;
    PMPI_Type_set_attr(type, key, verdict);
  }
  return verdict != nullptr;
}

Layout measure(MPI_Datatype type) {
  MPI_Count bytes = 0;
  MPI_Aint lower_bound = 0;
  Layout layout = {};
  PMPI_Type_size_x(type, &bytes);
  PMPI_Type_get_extent(type, &lower_bound, &layout.extent);
  PMPI_Type_get_true_extent(type, &layout.first, &layout.span);
  layout.bytes = static_cast<size_t>(bytes);
  layout.in_order = bytes == 0 || (layout.span == bytes && is_in_order(type));
  return layout;
}

}  // namespace

int ask_mpi_for_layout(MPI_Datatype type, MPI_Comm comm, Layout& layout) {
  // MPI has no query for "committed", but checks it in a send to nobody, unless that is empty.
  if (const int error = PMPI_Send(&layout, 1, type, MPI_PROC_NULL, 0, comm)) return error;
  layout = measure(type);
  return MPI_SUCCESS;
}

}  // namespace sennit::mpi
