#pragma once

// What the build and the environment ask of the stress tests.

#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#ifdef __has_feature
#define BELLOWS_TEST_HAS_FEATURE(name) __has_feature(name)
#else
#define BELLOWS_TEST_HAS_FEATURE(name) 0
#endif

#if defined(__SANITIZE_THREAD__) || BELLOWS_TEST_HAS_FEATURE(thread_sanitizer)
#define BELLOWS_TEST_TSAN 1
#else
#define BELLOWS_TEST_TSAN 0
#endif

#if BELLOWS_TEST_TSAN || defined(__SANITIZE_ADDRESS__) || BELLOWS_TEST_HAS_FEATURE(address_sanitizer)
#define BELLOWS_TEST_SANITIZED 1
#else
#define BELLOWS_TEST_SANITIZED 0
#endif

namespace bellows::test {

inline std::optional<std::uint64_t> number_in_environment(const char* name) {
    const char* const set = std::getenv(name);
    if (!set) return std::nullopt;
    const std::string_view text(set);
    std::uint64_t number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (error != std::errc() || end != text.end())
        throw std::invalid_argument(std::string(name) + " must be a whole number");
    return number;
}

inline std::optional<std::uint64_t> soak_seconds() { return number_in_environment("BELLOWS_SOAK_SECONDS"); }
inline std::optional<std::uint64_t> seed_to_replay() { return number_in_environment("BELLOWS_SEED"); }

} // namespace bellows::test
