// Which sanitizer this build runs under, spelled the same for GCC and clang.
#pragma once

#ifdef __has_feature
#define HEDDLE_HAS_FEATURE(feature) __has_feature(feature)
#else
#define HEDDLE_HAS_FEATURE(feature) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || HEDDLE_HAS_FEATURE(address_sanitizer)
#define HEDDLE_ADDRESS_SANITIZER 1
#endif
#if defined(__SANITIZE_THREAD__) || HEDDLE_HAS_FEATURE(thread_sanitizer)
#define HEDDLE_THREAD_SANITIZER 1
#endif
