#pragma once

// Every atomic, lock and per-thread variable of the core is named through this header, so that a model
// checker can put its own in their place.

#include <bellows/detail/config.hpp>

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <mutex>

namespace bellows::detail::platform {

template <class T>
using atomic = std::atomic<T>;

using mutex = std::mutex;
using condition_variable = std::condition_variable;

inline constexpr std::size_t cache_line = 64;

/// The calling thread's own `T`, which starts value-initialised and is never destroyed.
template <class T>
BELLOWS_DECL T& per_thread() noexcept {
    static constinit thread_local T value{};
    return value;
}

} // namespace bellows::detail::platform
