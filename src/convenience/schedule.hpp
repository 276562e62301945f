#pragma once

#include "admission/lane_door.hpp"
#include "admission/pool_door.hpp"

#include <bellows/detail/convenience/core_access.hpp>

#include <boost/intrusive/list.hpp>

#include <vector>

namespace bellows::detail {

class schedule;

/// A place in the schedule's list: a job's, or the bookmark of a thread that is going through it.
struct schedule_link : boost::intrusive::list_base_hook<> {
    job* task = nullptr;
};

/// One scheduled job's place in time.
class schedule_entry final : public job_plan, public block_allocated, public schedule_link {
public:
    schedule_entry(schedule& owner, job& scheduled, const timetable& when) noexcept;

    static schedule_entry& of(const job& scheduled) noexcept;

    std::uint64_t runs() const noexcept { return runs_.load(std::memory_order_relaxed); }
    std::uint64_t missed() const noexcept { return missed_.load(std::memory_order_relaxed); }

private:
    friend class schedule;

    bool is_periodic() const noexcept { return when_.repeats != timetable::repeat::never; }
    bool outlives_shutdown() const noexcept;
    bool holds_pool_open() const noexcept { return !is_periodic() || outlives_shutdown(); }
    void on_due() noexcept;
    clock::time_point move_to_next_tick() noexcept;

    bool reports_exceptions() const noexcept override;
    bool repeats(bool threw) noexcept override;
    bool rewind() noexcept override;
    void detach() noexcept override;

    schedule& schedule_;
    const timetable when_;
    clock::time_point due_; ///< Constant, unless the job is periodic.
    job_timer timer_;
    platform::atomic<std::uint64_t> runs_{0};
    platform::atomic<std::uint64_t> missed_{0};
};

/// A pool's scheduled jobs. When one is due it goes to a lane with no limits, so it takes no place in the
/// pool's queue and cannot be evicted. Thread-safe.
class schedule {
public:
    schedule(pool_door& entrance, const task_hooks& hooks, door_settings settings, const options& rules);

    lane_door& due_jobs() noexcept { return due_jobs_; }
    std::size_t size();

    void add(job& task, const timetable& when);

    /// These three follow the closing of the doors.
    void cancel_excluded_by_shutdown() noexcept;
    void cancel_not_yet_due() noexcept;
    void hand_back_not_yet_due(std::vector<bellows::task>& into);

private:
    friend class schedule_entry;

    /// Visits each job that stays scheduled, under no lock and without allocating. The doors must be closed.
    template <class Visitor>
    void for_each_job(Visitor visit);

    pool_door& entrance_;
    lane_door due_jobs_;
    const at_shutdown delayed_jobs_;
    const at_shutdown periodic_jobs_;

    platform::mutex mutex_;
    boost::intrusive::list<schedule_link> entries_; ///< Holds a reference to each job.
    std::size_t size_ = 0;
    bool is_closing_ = false;
};

} // namespace bellows::detail
