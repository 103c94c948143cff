#include "arithmetic/harness.h"

#include <algorithm>
#include <cstring>
#include <sstream>

namespace sennit::arithmetic_test {
namespace {

bool begins_with(const Array& array, const std::byte* prefix, size_t bytes) {
  return bytes == 0 || std::memcmp(array.data(), prefix, bytes) == 0;
}

std::string describe(const Problem& problem, const Layout& layout, size_t bytes) {
  std::ostringstream text;
  text << problem.name << ", " << bytes << " bytes, " << problem.sources.size() << " sources at offset "
       << layout.source_offset << ", " << layout.destinations << " destinations at offset "
       << layout.destination_offset;
  if (layout.at_page_end) text << ", at a page's end";
  if (layout.in_place_source)
    text << ", source " << *layout.in_place_source << " is destination " << layout.in_place_destination;
  if (layout.streaming) text << ", streaming";
  return text.str();
}

std::string first_difference(const Problem& problem, const std::byte* actual) {
  const size_t byte =
      std::mismatch(problem.expected.begin(), problem.expected.end(), actual).first - problem.expected.begin();
  const size_t index = byte / problem.element_bytes;
  const auto element = [&](const std::byte* array) {
    Bits bits = 0;
    std::memcpy(&bits, array + index * problem.element_bytes, problem.element_bytes);
    return bits;
  };
  std::ostringstream text;
  text << "element " << index << std::hex << std::showbase << " is " << element(actual) << ", not "
       << element(problem.expected.data()) << ", from";
  for (const Array& source : problem.sources) text << ' ' << element(source.data());
  return text.str();
}

}  // namespace

std::vector<std::string> instruction_sets() {
#if defined(__x86_64__) && defined(SENNIT_ONE_INSTRUCTION_SET)
  return {"baseline"};
#elif defined(__x86_64__)
  return {"avx512", "avx2", "baseline"};
#else
  return {"neon"};
#endif
}

Problem copy_problem(const Array& source) {
  return {"copy", 1, {source}, source, [](const host::Kernels& kernels, host::Operands operands) {
            kernels.copy(operands);
          }};
}

Problem fold_problem(Type type, Op op, const std::vector<Column>& sources) {
  const sennit_op reference_op = op == Op::kPremulSum ? SENNIT_SUM : static_cast<sennit_op>(op);
  Column expected(sources[0].size());
  Column contributions(sources.size());
  for (size_t i = 0; i < expected.size(); ++i) {
    for (size_t rank = 0; rank < sources.size(); ++rank) contributions[rank] = sources[rank][i];
    expected[i] = reference::reduce(contributions, datatype(type), reference_op);
  }
  Problem problem{std::string(name_of(type)) + " " + name_of(op), size_of(type), {}, pack(expected, type), {}};
  for (const Column& source : sources) problem.sources.push_back(pack(source, type));
  problem.run = [=](const host::Kernels& kernels, host::Operands operands) {
    operands.divisor = operands.source_count;  // which only an average may heed
    kernels.fold[static_cast<int>(type)][static_cast<int>(op)](operands);
  };
  return problem;
}

Problem scale_problem(Type type, const Column& source, Bits scalar) {
  Column expected;
  for (Bits element : source) expected.push_back(reference::scale(element, scalar, datatype(type)));
  return {std::string(name_of(type)) + " scaled by bits " + std::to_string(scalar),
          size_of(type),
          {pack(source, type)},
          pack(expected, type),
          [type, packed = pack({scalar}, type)](const host::Kernels& kernels, host::Operands operands) {
            kernels.scale[static_cast<int>(type)](operands.sources[0], operands.destinations[0], operands.bytes,
                                                  packed.data());
          }};
}

void KernelTest::SetUp() {
  for (const host::Kernels* candidate : host::supported_kernels()) {
    if (GetParam() == candidate->instruction_set) kernels_ = candidate;
  }
  if (kernels_ == nullptr) GTEST_SKIP() << "this CPU lacks " << GetParam();
}

testing::AssertionResult KernelTest::solves(const Problem& problem, const Layout& layout) {
  const size_t bytes = layout.bytes.value_or(problem.expected.size());
  const auto source_count = static_cast<uint32_t>(problem.sources.size());
  const size_t array_count = source_count + layout.destinations;
  if (memory_.size() < array_count) memory_.resize(array_count);
  const auto place = [&](size_t array, size_t offset) {
    return layout.at_page_end ? memory_[array].place_at_end(bytes) : memory_[array].place(bytes, offset % 64);
  };

  std::vector<std::byte*> sources(source_count);
  std::vector<std::byte*> destinations(layout.destinations);
  for (size_t i = 0; i < sources.size(); ++i) {
    sources[i] = place(i, (i + 1) * layout.source_offset);
    std::copy_n(problem.sources[i].data(), bytes, sources[i]);
  }
  for (size_t i = 0; i < destinations.size(); ++i)
    destinations[i] = place(source_count + i, (i + 1) * layout.destination_offset);
  if (layout.in_place_source) destinations[layout.in_place_destination] = sources[*layout.in_place_source];

  problem.run(kernels(),
              {sources.data(), destinations.data(), source_count, layout.destinations, bytes, 1, layout.streaming});

  const auto failure = [&] { return testing::AssertionFailure() << describe(problem, layout, bytes) << ": "; };
  for (const std::byte* destination : destinations) {
    if (!begins_with(problem.expected, destination, bytes)) return failure() << first_difference(problem, destination);
  }
  for (uint32_t i = 0; i < source_count; ++i) {
    if (layout.in_place_source == i) continue;
    if (!begins_with(problem.sources[i], sources[i], bytes)) return failure() << "source " << i << " changed";
  }
  for (size_t i = 0; i < array_count; ++i) {
    if (!memory_[i].guards_are_intact()) return failure() << "bytes beside array " << i << " changed";
  }
  return testing::AssertionSuccess();
}

}  // namespace sennit::arithmetic_test
