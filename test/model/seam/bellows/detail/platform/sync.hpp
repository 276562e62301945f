#pragma once

// Takes the place of the library's header of this name.

#include "checker/primitives.hpp"

#include <array>
#include <cstddef>
#include <mutex>

namespace bellows::detail::platform {

using model::atomic;
using model::condition_variable;
using model::mutex;

inline constexpr std::size_t cache_line = 64;

template <class T>
T& per_thread() noexcept {
    struct owned {
        std::uint64_t owner = 0;
        T value{};
    };
    static constinit std::array<owned, model::most_threads> values{};
    owned& mine = values[model::thread_slot()];
    if (mine.owner != model::thread_id()) mine = {.owner = model::thread_id()};
    return mine.value;
}

} // namespace bellows::detail::platform
