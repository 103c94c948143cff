// Assertions about statuses and error texts.
#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <string>
#include <string_view>

#include "sennit/sennit.h"

namespace sennit::test {

testing::AssertionResult succeeded(sennit_status status);
// Whether `status` is `expected`, and this thread's last error holds each of `words`, in any case.
testing::AssertionResult failed_with(sennit_status status, sennit_status expected,
                                     std::initializer_list<std::string_view> words = {});
bool mentions(std::string_view text, std::string_view word);
// How errors name a rank.
std::string rank_name(int rank);

}  // namespace sennit::test

#define EXPECT_OK(call) EXPECT_TRUE(sennit::test::succeeded(call))
#define ASSERT_OK(call) ASSERT_TRUE(sennit::test::succeeded(call))
// EXPECT_ERROR(call, MISMATCH, "rank 2", "float16")
#define EXPECT_ERROR(call, error, ...) EXPECT_TRUE(sennit::test::failed_with(call, SENNIT_ERROR_##error, {__VA_ARGS__}))
