#pragma once

#include <bellows/duration.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace bellows {

/// What the waiter of a running task does when the task times out or is cancelled. Either way the task's
/// stop token is signalled.
enum class timeout_mode : std::uint8_t {
    wait,    ///< It resumes when the body has returned, so the body may refer to the waiter's variables.
    abandon, ///< It resumes at once. The body must own all that it uses; its late result is destroyed.
};

/// Settings of one task, given to a door after the callable.
struct task_options {
    /// On a priority queue, larger starts first, and ties start in order. Other queues ignore it.
    int priority = 0;

    /// Names the task in stats, hooks and `remove_if`. The door copies it.
    std::string_view label{};

    /// A task that has not started this long after submission fails with `errc::expired`.
    duration max_wait = forever;

    /// A task still running this long after its start is asked to stop and fails with `errc::timed_out`.
    duration timeout = forever;

    timeout_mode on_timeout = timeout_mode::wait;
};

/// Describes a task to hooks and to `remove_if`.
struct task_info {
    std::string label{};
    int priority = 0;

    friend bool operator==(const task_info&, const task_info&) = default;
};

/// What an exception does to a periodic job.
enum class periodic_error : std::uint8_t {
    report, ///< It goes to `on_error`, and the job carries on.
    stop,   ///< It ends the job, whose handle then holds it.
};

/// Settings of a periodic job.
struct periodic_options {
    std::string_view label{};
    periodic_error on_exception = periodic_error::report;
};

} // namespace bellows
