// Which sanitizer, if any, this build runs under.
#pragma once

#ifndef __has_feature
#define __has_feature(feature) 0  // NOLINT(bugprone-reserved-identifier): GCC lacks it before version 14
#endif

namespace sennit::test {

#if defined(__SANITIZE_THREAD__) || __has_feature(thread_sanitizer)
#define SENNIT_THREAD_SANITIZER
inline constexpr bool kThreadSanitizer = true;
#else
inline constexpr bool kThreadSanitizer = false;
#endif

#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
inline constexpr bool kAddressSanitizer = true;
#else
inline constexpr bool kAddressSanitizer = false;
#endif

inline constexpr bool kSanitized = kThreadSanitizer ? true : kAddressSanitizer;

}  // namespace sennit::test
