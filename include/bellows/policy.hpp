#pragma once

#include <bellows/duration.hpp>
#include <bellows/error.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>

namespace bellows {

/// What a policy is told when a door cannot take a task. For a lane, the threads are its running slots.
struct saturation {
    errc reason = errc::saturated; ///< `saturated`, `shut_down` or `no_thread`.
    std::string_view name{};       ///< Of the pool or lane; valid during the call.
    std::size_t threads = 0;
    std::size_t max_threads = 0;
    std::size_t queued = 0;
    std::size_t capacity = 0;
};

/// A policy's answer. The door carries it out.
///
/// After shutdown, everything but `discard` is a refusal. When no thread can be started, so are `evict` and
/// `wait`.
struct verdict {
    enum class action : std::uint8_t { refuse, discard, evict, run_here, wait };

    action what = action::refuse;
    std::size_t victims = 0;
    duration limit = forever;

    /// Fail the submission with the reason.
    static constexpr verdict refuse() noexcept { return {}; }

    /// Drop the new task without throwing. If it has a waiter, that gets the reason.
    static constexpr verdict discard() noexcept { return {.what = action::discard}; }

    /// Drop up to `victims` of the oldest queued tasks and try again; refuse if there are none. A priority
    /// queue gives up the oldest of its lowest priority.
    static constexpr verdict evict(std::size_t victims) noexcept {
        return {.what = action::evict, .victims = victims};
    }

    /// Run the task on the submitting thread. An asynchronous door waits for room instead.
    static constexpr verdict run_here() noexcept { return {.what = action::run_here}; }

    /// Wait for room, and refuse after `limit`. An asynchronous door suspends instead of blocking.
    static constexpr verdict wait(duration limit = forever) noexcept {
        return {.what = action::wait, .limit = limit};
    }

    friend constexpr bool operator==(const verdict&, const verdict&) = default;
};

/// Any copyable function from `saturation` to `verdict`. It is called on the submitting threads, by several
/// at once, under no lock; it may call the pool. If it throws, the submission fails with that exception.
using saturation_policy = std::function<verdict(const saturation&)>;

/// Refuses the new task.
struct abort_policy {
    constexpr verdict operator()(const saturation&) const noexcept { return verdict::refuse(); }
};

/// Makes the submitter run the new task, which slows it to the pool's pace.
struct caller_runs_policy {
    constexpr verdict operator()(const saturation&) const noexcept { return verdict::run_here(); }
};

/// Drops the new task.
struct discard_policy {
    constexpr verdict operator()(const saturation&) const noexcept { return verdict::discard(); }
};

/// Drops the `n` oldest queued tasks to make room. After shutdown it drops the new task.
struct discard_oldest_n_policy {
    std::size_t n = 1;

    constexpr verdict operator()(const saturation& state) const noexcept {
        return state.reason == errc::shut_down ? verdict::discard() : verdict::evict(n);
    }
};

/// Drops the oldest queued task to make room. After shutdown it drops the new task.
struct discard_oldest_policy {
    constexpr verdict operator()(const saturation& state) const noexcept {
        return discard_oldest_n_policy{1}(state);
    }
};

/// Makes the submitter wait for room, for at most `timeout`.
struct block_policy {
    duration timeout = forever;

    constexpr verdict operator()(const saturation&) const noexcept { return verdict::wait(timeout); }
};

} // namespace bellows
