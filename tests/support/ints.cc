#include "support/ints.h"

#include <algorithm>

namespace sennit::test {

Ints ints(size_t count, int32_t value) { return Ints(count, value); }

bool all_are(const Ints& data, int32_t value) {
  return !data.empty() && std::ranges::all_of(data, [value](int32_t element) { return element == value; });
}

}  // namespace sennit::test
