// Checks of reproducible mode, for one machine and for several, on the host and on GPUs.
#pragma once

#include <cmath>
#include <set>
#include <string>

#include "reference/reference.h"
#include "support/checked_call.h"

namespace sennit::test {

inline sennit_config reproducible_config(const char* algorithm = nullptr, const char* protocol = nullptr) {
  sennit_config config = config_with(algorithm, protocol);
  config.reproducible = 1;
  return config;
}

// Every reduction, of floats of each width, short and long, on data where order and rounding show. Returns the
// algorithms that ran.
inline std::set<std::string> expect_pairwise_results(Endpoint& endpoint, Random& random, size_t long_bytes) {
  constexpr sennit_datatype kWide[] = {SENNIT_FLOAT32, SENNIT_FLOAT64};
  constexpr sennit_datatype kHalves[] = {SENNIT_FLOAT16, SENNIT_BFLOAT16};
  constexpr sennit_datatype kBytes[] = {SENNIT_FLOAT8_E4M3, SENNIT_FLOAT8_E5M2};
  constexpr sennit_op kOrderedOps[] = {SENNIT_SUM, SENNIT_AVG, kPremulSum, SENNIT_PROD};
  constexpr Values kTelling[] = {Values::kRounded, Values::kRounded, Values::kExtreme};
  std::set<std::string> algorithms;
  for (const Collective collective : kReductions) {
    const size_t blocks = collective == kAllReduce || collective == kReduce ? 1 : endpoint.size;
    for (const size_t bytes : {size_t{800}, long_bytes / blocks}) {
      for (const sennit_datatype type : {random.pick(kWide), random.pick(kHalves), random.pick(kBytes)}) {
        const Call call{.collective = collective,
                        .count = bytes / reference::size_of(type) + random.below(9),
                        .type = type,
                        .op = random.pick(kOrderedOps),
                        .root = random.index(endpoint.size),
                        .values = random.pick(kTelling),
                        .in_place = random.next(),
                        .seed = random.next()};
        EXPECT_TRUE(runs_correctly(call, endpoint));
        algorithms.insert(endpoint.comm.info().algorithm);
      }
    }
  }
  return algorithms;
}

// Element `index` of every rank. In turn: two large terms that cancel among small ones, subnormals, a NaN with a sign
// and a payload, and infinities that may cancel.
inline std::vector<reference::Bits> awkward_terms(size_t index, int ranks, sennit_datatype type) {
  Random random(index);
  const reference::Bits sign = reference::encode(-0.0, type);
  std::vector<reference::Bits> terms(ranks);
  for (reference::Bits& term : terms) {
    term = index % 4 == 1 ? random.below(64) : reference::encode(1 + std::ldexp(random.index(1 << 20), -20), type);
    if (random.one_in(2)) term |= sign;
  }
  if (index % 4 == 1) return terms;
  const reference::Bits odd = reference::encode(index % 4 == 0 ? 0x1p24 : INFINITY, type);
  terms[random.index(ranks)] = odd;
  terms[random.index(ranks)] = index % 4 == 2 ? odd | sign | 1 : odd | sign;
  return terms;
}

// Sums one array of float32 or bfloat16 whole, and then in buckets of one element and up.
inline void expect_same_bits_in_any_buckets(Endpoint& endpoint, sennit_datatype type, size_t count) {
  constexpr size_t kDistinct = 211;
  const size_t width = reference::size_of(type);
  std::vector<std::byte> input(count * width), expected(input.size()), result(input.size());
  for (size_t first = 0; first < kDistinct; ++first) {
    const std::vector<reference::Bits> terms = awkward_terms(first, endpoint.size, type);
    const reference::Bits sum = reference::reduce(terms, type, SENNIT_SUM);
    for (size_t index = first; index < count; index += kDistinct) {
      reference::store(input.data(), index, type, terms[endpoint.rank]);
      reference::store(expected.data(), index, type, sum);
    }
  }
  Device& device = endpoint.device;
  const auto buffer = endpoint.allocate(input.size(), false);
  for (const size_t first_bucket : {count, size_t{1}}) {
    device.upload(buffer.get(), input.data(), input.size());
    for (size_t done = 0, bucket = first_bucket; done < count; done += bucket, bucket *= 13) {
      std::byte* start = buffer.get() + done * width;
      ASSERT_OK(sennit_all_reduce(start, start, std::min(bucket, count - done), type, SENNIT_SUM, endpoint.comm,
                                  device.stream(0)));
    }
    ASSERT_OK(device.synchronize());
    device.download(result.data(), buffer.get(), result.size());
    EXPECT_TRUE(result == expected) << "type " << type << ", in buckets from " << first_bucket;
  }
}

}  // namespace sennit::test
