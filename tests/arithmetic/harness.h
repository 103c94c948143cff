// Runs kernels on guarded memory and compares them with the reference.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "arithmetic/guarded_memory.h"
#include "arithmetic/values.h"
#include "kernels/host/arithmetic.h"

namespace sennit::arithmetic_test {

// Every instruction set of this architecture, best first, whether or not the CPU has it.
std::vector<std::string> instruction_sets();

// A call to a kernel, with the result that the reference gives.
struct Problem {
  std::string name;
  size_t element_bytes;
  std::vector<Array> sources;
  Array expected;
  std::function<void(const host::Kernels&, host::Operands)> run;
};

Problem copy_problem(const Array& source);
Problem fold_problem(Type type, Op op, const std::vector<Column>& sources);
Problem scale_problem(Type type, const Column& source, Bits scalar);

// Where a problem's arrays lie. By default each starts a page, right after an unreadable one.
struct Layout {
  std::optional<size_t> bytes = {};  // only this prefix of the problem
  size_t source_offset = 0;          // the n-th array of each kind lies n times as far into a cache line
  size_t destination_offset = 0;
  bool at_page_end = false;  // instead, each array ends right before an unreadable page
  uint32_t destinations = 1;
  std::optional<uint32_t> in_place_source = {};  // this source is also...
  uint32_t in_place_destination = 0;             // ...this destination
  bool streaming = false;
};

// A test for each instruction set. Instantiate a suite derived from it with SENNIT_FOR_EACH_INSTRUCTION_SET.
class KernelTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  const host::Kernels& kernels() const { return *kernels_; }
  // Whether every destination gets the expected bytes, and nothing else changes.
  testing::AssertionResult solves(const Problem& problem, const Layout& layout = {});

 private:
  const host::Kernels* kernels_ = nullptr;
  std::vector<GuardedMemory> memory_;
};

#define SENNIT_FOR_EACH_INSTRUCTION_SET(suite) \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(instruction_sets()), [](const auto& set) { return set.param; })

}  // namespace sennit::arithmetic_test
