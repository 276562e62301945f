#pragma once

#include <bellows/detail/config.hpp>
#include <bellows/duration.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

namespace bellows {

/// The lifecycle of a pool. States only advance.
enum class pool_state : std::uint8_t {
    running,    ///< The doors are open.
    shutdown,   ///< The doors are closed; accepted work goes on.
    stop,       ///< The doors are closed; running tasks are asked to stop and nothing else starts.
    tidying,    ///< No worker is left; `on_terminated` is running.
    terminated, ///< All is over.
};

/// Counts of durations, in buckets that double from one microsecond.
struct histogram {
    static constexpr std::size_t bucket_count = 28;

    /// The longest duration that falls in `bucket`. The last bucket has no limit.
    static constexpr duration upper_bound(std::size_t bucket) noexcept {
        if (bucket + 1 >= bucket_count) return forever;
        return std::chrono::microseconds(std::int64_t{1} << bucket);
    }

    std::array<std::uint64_t, bucket_count> buckets{};
    std::uint64_t count = 0;
    std::chrono::duration<double> sum{};

    /// The upper bound of the bucket that holds the quantile `fraction`, from 0 to 1; zero when empty.
    BELLOWS_DECL duration quantile(double fraction) const noexcept;
};

/// A task that had started and not finished.
struct running_task {
    std::string label{};
    duration age{};         ///< Since its start.
    bool abandoned = false; ///< Its waiter has left, but it still holds its thread.
};

/// What a pool and a lane both report about the tasks offered at their own doors.
///
/// Fields are read one by one while the workers run, so they agree with each other only at rest. Then
/// `submitted` equals `outcomes()`.
struct task_stats {
    std::string name{};
    std::size_t capacity = 0;
    std::size_t queued = 0;  ///< Tasks waiting to start.
    std::size_t waiters = 0; ///< Submitters blocked or suspended for room.

    std::uint64_t submitted = 0; ///< Tasks that were admitted or turned away.

    std::uint64_t completed = 0;  ///< Ran on a worker, to any end.
    std::uint64_t caller_ran = 0; ///< Ran on their submitter.
    std::uint64_t rejected = 0;   ///< Refused at a door, for one of the next three reasons.
    std::uint64_t rejected_saturated = 0;
    std::uint64_t rejected_shut_down = 0;
    std::uint64_t rejected_no_thread = 0;
    std::uint64_t discarded = 0; ///< Dropped at a door by the policy.
    std::uint64_t evicted = 0;
    std::uint64_t expired = 0;
    std::uint64_t cancelled = 0; ///< Cancelled or removed before they started.
    std::uint64_t stopped = 0;   ///< Accepted, then failed or handed back by a stop or for want of a thread.

    std::uint64_t failed = 0;    ///< Of those that ran, the ones that threw.
    std::uint64_t timed_out = 0; ///< Of those that ran, the ones that passed their `timeout`.

    /// How long the oldest queued task has waited. Ages may read a few milliseconds high.
    duration oldest_queued{};

    /// The running tasks, oldest first; at most `running_tasks_listed`.
    std::vector<running_task> longest_running{};
    static constexpr std::size_t running_tasks_listed = 16;

    /// Present with `timing_mode::histograms`.
    std::optional<histogram> wait_time{};
    std::optional<histogram> run_time{};

    /// The number of tasks that have ended, one way or another.
    std::uint64_t outcomes() const noexcept {
        return completed + caller_ran + rejected + discarded + evicted + expired + cancelled + stopped;
    }
};

/// A snapshot of a lane. `queued` includes tasks that have a free slot and wait only for a thread, so it can
/// exceed `capacity` by the free slots.
struct lane_stats : task_stats {
    std::size_t max_running = 0;
    std::size_t active = 0; ///< Tasks and coroutines that hold one of its slots.
};

/// A snapshot of a pool. Its task counts cover its own doors and its scheduled jobs; each lane has its own.
struct pool_stats : task_stats {
    pool_state state = pool_state::running;
    std::size_t core_threads = 0;
    std::size_t max_threads = 0;
    std::size_t threads = 0;      ///< Workers, the attached ones included.
    std::size_t idle_threads = 0; ///< Workers waiting for work.
    std::size_t active = 0;       ///< Workers running a task or a handler.
    std::size_t largest_threads = 0;
    std::size_t queued_handlers = 0;
    std::size_t scheduled = 0; ///< Scheduled jobs that have not ended.
    std::uint64_t completed_handlers = 0;
    std::vector<lane_stats> lanes{};
};

/// What `thread_pool::async_shutdown` found when it completed.
struct shutdown_report {
    bool terminated = false;           ///< False if the last deadline came first.
    std::vector<running_task> stuck{}; ///< Every task then still running, oldest first.
};

/// Write text for people to read. They report errors as the stream does.
BELLOWS_DECL std::ostream& operator<<(std::ostream& out, pool_state state);
BELLOWS_DECL std::ostream& operator<<(std::ostream& out, const lane_stats& stats);
BELLOWS_DECL std::ostream& operator<<(std::ostream& out, const pool_stats& stats);

} // namespace bellows
