#pragma once

#include <bellows/detail/platform/sync.hpp>
#include <bellows/options.hpp>

namespace bellows::detail {

/// Sheds load by queueing delay, after the idea of CoDel: a queue whose delay stays above the target for a
/// whole interval is not absorbing a burst, only making everybody late. It reads no clock. Threads may race
/// on its times, which then differ by a few microseconds and do no harm.
class shedder {
public:
    explicit shedder(const shedding& settings) noexcept
        : target_(settings.target), interval_(settings.interval) {}

    /// At the door. `has_backlog` says whether any task is waiting for a worker.
    bool refuses(clock::time_point now, bool has_backlog) noexcept {
        if (!has_backlog) head_arrived_.set(now);
        if (now - head_arrived_.get() <= target_) {
            last_calm_.set(now);
            return false;
        }
        // Shedding keeps the delay near the target, so a low delay just after it does not mean recovery.
        if (now - last_calm_.get() < interval_ && !is_shedding(now)) return false;
        last_shed_.set(now);
        return true;
    }

    /// For a task that is about to start.
    bool expires(clock::time_point arrived, clock::time_point now) noexcept {
        // The next task arrived no earlier, unless it has a lower priority.
        head_arrived_.set(arrived);
        return now - arrived - target_ > target_ && is_shedding(now);
    }

private:
    class shared_time {
    public:
        clock::time_point get() const noexcept {
            return clock::time_point(clock::duration(ticks_.load(std::memory_order_relaxed)));
        }
        void set(clock::time_point time) noexcept {
            ticks_.store(time.time_since_epoch().count(), std::memory_order_relaxed);
        }

    private:
        platform::atomic<clock::rep> ticks_{0};
    };

    bool is_shedding(clock::time_point now) const noexcept {
        const clock::time_point last = last_shed_.get();
        return last != clock::time_point() && now - last < interval_;
    }

    std::chrono::nanoseconds target_;
    std::chrono::nanoseconds interval_;
    shared_time head_arrived_;
    shared_time last_calm_;
    shared_time last_shed_;
};

} // namespace bellows::detail
