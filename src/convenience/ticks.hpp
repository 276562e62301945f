#pragma once

#include <bellows/duration.hpp>

#include <cstdint>

namespace bellows::detail {

struct tick {
    clock::time_point due;
    std::uint64_t missed = 0; ///< How many were skipped to get there.

    friend constexpr bool operator==(const tick&, const tick&) = default;
};

/// The first tick of a fixed rate that is still to come at `now`, given that the one at `last` has been dealt
/// with.
constexpr tick next_tick(clock::time_point last, std::chrono::nanoseconds period,
                         clock::time_point now) noexcept {
    const clock::rep missed = now > last ? (now - last) / period : 0;
    return {after(last + missed * period, period), static_cast<std::uint64_t>(missed)};
}

} // namespace bellows::detail
