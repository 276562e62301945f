#pragma once

#include <chrono>

namespace bellows {

/// The clock of every deadline and schedule.
using clock = std::chrono::steady_clock;

/// Nanoseconds that any `std::chrono::duration` converts to without overflow: a value beyond the range
/// becomes the nearest end of it, so `hours::max()` means `forever`.
struct duration : std::chrono::nanoseconds {
    constexpr duration() noexcept : std::chrono::nanoseconds(0) {}

    template <class Rep, class Period>
    constexpr duration(std::chrono::duration<Rep, Period> value) noexcept
        : std::chrono::nanoseconds(clamped(value)) {}

private:
    template <class Rep, class Period>
    static constexpr std::chrono::nanoseconds clamped(std::chrono::duration<Rep, Period> value) noexcept {
        const double wide = std::chrono::duration<double, std::nano>(value).count();
        if (wide >= static_cast<double>(max().count())) return max();
        if (!(wide > static_cast<double>(min().count()))) return min();
        return std::chrono::ceil<std::chrono::nanoseconds>(value);
    }
};

/// No time limit.
inline constexpr duration forever = std::chrono::nanoseconds::max();

namespace detail {

inline constexpr clock::time_point never = clock::time_point::max();

/// `start + delay`, where a negative delay is none and an overflow is `never`.
constexpr clock::time_point after(clock::time_point start, std::chrono::nanoseconds delay) noexcept {
    if (delay.count() <= 0) return start;
    return delay >= never - start ? never : start + delay;
}

/// The time left until `when`. Floating point keeps the ends of a clock's range from overflowing.
template <class Clock, class Duration>
duration time_until(std::chrono::time_point<Clock, Duration> when) {
    using wide = std::chrono::duration<long double, std::nano>;
    return wide(when.time_since_epoch()) - wide(Clock::now().time_since_epoch());
}

} // namespace detail
} // namespace bellows
