#pragma once

#include "platform/system.hpp"
#include "scheduler/rules.hpp"

#include <cstddef>
#include <span>
#include <unordered_map>

namespace bellows::detail {

/// Tells, from samples about a millisecond apart, whether a backlog waits because the workers are blocked.
/// Low CPU time alone would not do: a worker that has been pre-empted shows that too.
class stall_detector {
public:
    /// How many threads to start. Call it on each tick for as long as work waits and no worker is idle.
    std::size_t sample(const limits& pool, std::span<const platform::thread_probe> workers,
                       std::size_t backlog, std::size_t cpus);

    /// The wait is over.
    void reset() noexcept {
        history_.clear();
        stalled_before_ = false;
    }

private:
    struct reading {
        std::chrono::nanoseconds cpu_time{};
        clock::time_point when{};
        bool blocked = false;
    };

    bool is_blocked(const platform::thread_probe& worker, clock::time_point now);

    std::unordered_map<std::int64_t, reading> history_;
    bool stalled_before_ = false;
};

} // namespace bellows::detail
