#pragma once

#include "admission/lane_door.hpp"
#include "admission/pool_door.hpp"
#include "convenience/schedule_entry.hpp"

#include <bellows/task.hpp>

#include <vector>

namespace bellows::detail {

/// A pool's scheduled jobs. It sorts them itself and gives the supervisor only the earliest, so that adding
/// or cancelling one takes one lock. When a job is due it goes to a lane with no limits, so it takes no place
/// in the pool's queue and cannot be evicted. Thread-safe.
class schedule {
public:
    schedule(pool_door& entrance, const task_hooks& hooks, door_settings settings, const options& rules);

    lane_door& due_jobs() noexcept { return due_jobs_; }
    bool is_saturated() const noexcept { return entrance_.is_saturated(); }
    std::size_t size();

    void add(job& task, const timetable& when);

    /// Has a periodic job wait for `due`, unless it has ended or is to end. `from` is `running` after a run,
    /// and `outside` after a missed tick.
    bool repeat(schedule_entry& entry, phase from, clock::time_point due) noexcept;

    /// Does nothing the second time.
    void remove(schedule_entry& entry) noexcept;

    /// These three follow the closing of the doors. `close` queues the one-shot jobs that are due, unless the
    /// pool has stopped, and cancels all others.
    void cancel_excluded_by_shutdown() noexcept;
    void hand_back_unqueued(std::vector<bellows::task>& into);
    void close() noexcept;

private:
    using place = schedule_entry::place;

    bool outlives_shutdown(const schedule_entry& entry) const noexcept {
        return (entry.is_periodic() ? periodic_jobs_ : delayed_jobs_) == at_shutdown::keep;
    }

    bool holds_pool_open(const schedule_entry& entry) const noexcept {
        return !entry.is_periodic() || outlives_shutdown(entry);
    }

    void release_due_jobs() noexcept;

    /// Takes the pending jobs that `is_chosen` off the clock, for `for_each_listed` to deal with.
    template <class Predicate>
    void set_aside(Predicate is_chosen) noexcept;

    /// Visits each job that stays listed, under no lock and without allocating.
    template <class Visitor>
    void for_each_listed(Visitor visit);

    // These four need the mutex.
    void make_pending(schedule_entry& entry, clock::time_point due) noexcept;
    void list(schedule_entry& entry, place as) noexcept;
    void take_out(schedule_entry& entry) noexcept;
    void set_alarm(clock::time_point when) noexcept;

    pool_door& entrance_;
    scheduler& pool_;
    lane_door due_jobs_;
    const at_shutdown delayed_jobs_;
    const at_shutdown periodic_jobs_;

    /// Each job is in one of `pending_` and `listed_`, which hold a reference to it.
    platform::mutex mutex_;
    std::size_t size_ = 0;
    bool is_closing_ = false;
    clock::time_point alarm_time_ = never;
    timer_queue::timer_list listed_;
    timer_queue pending_;
    chore<schedule, &schedule::release_due_jobs> alarm_{*this};
};

} // namespace bellows::detail
