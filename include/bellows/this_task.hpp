#pragma once

#include <bellows/detail/config.hpp>
#include <bellows/duration.hpp>

#include <stop_token>

namespace bellows {

namespace detail {
class scheduler;
}

/// What a running task can ask about itself. Each function concerns the calling thread only, and throws
/// nothing but `std::bad_alloc`.
namespace this_task {

/// The token that is signalled when this task is cancelled or times out, or its pool stops. In a handler it
/// is the pool's token; elsewhere one that is never signalled. Callbacks on it must not block.
BELLOWS_DECL std::stop_token stop_token();

inline bool stop_requested() { return stop_token().stop_requested(); }

/// Sleeps for `time`. Returns false, at once, if stop is requested meanwhile or was beforehand.
BELLOWS_DECL bool sleep_for(duration time);

template <class Clock, class Duration>
bool sleep_until(std::chrono::time_point<Clock, Duration> when) {
    return sleep_for(detail::time_until(when));
}

} // namespace this_task

/// Declares that the calling worker is about to block, so that its pool replaces it as soon as other work
/// waits, within `max_threads`. Scopes may nest. Outside a pool it does nothing. It must end on the thread
/// where it began, so do not keep one across a `co_await`.
class [[nodiscard]] blocking_scope {
public:
    BELLOWS_DECL blocking_scope() noexcept;
    BELLOWS_DECL ~blocking_scope();

    blocking_scope(const blocking_scope&) = delete;
    blocking_scope& operator=(const blocking_scope&) = delete;

private:
    detail::scheduler* declared_to_ = nullptr;
};

} // namespace bellows
