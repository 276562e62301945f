#pragma once

#include "admission/lane_registry.hpp"
#include "admission/pool_door.hpp"
#include "convenience/schedule.hpp"
#include "scheduler/scheduler.hpp"

#include <bellows/task.hpp>

#include <memory>
#include <vector>

namespace bellows::detail {

class staged_shutdown;

/// One pool's layers, put together. It has what concerns several of them at once: closing all the doors,
/// changing the options, and the snapshot. Its threads, lanes and some jobs keep it in memory after `close`.
class core final : private scheduler_owner {
public:
    /// `settings` must have been validated.
    static std::shared_ptr<core> make(options settings, std::size_t cpus, std::unique_ptr<reactor> source);

    core(options settings, std::size_t cpus, std::unique_ptr<reactor> source);
    ~core();

    scheduler& workers() noexcept { return scheduler_; }
    pool_door& entrance() noexcept { return door_; }
    schedule& scheduled_jobs() noexcept { return schedule_; }

    std::shared_ptr<door> make_lane(lane_options settings);

    void reconfigure(const changes& wanted);
    options configuration();
    pool_stats stats();

    /// Every running task, the lanes' included, oldest first.
    std::vector<running_task> running_tasks();

    void shutdown();
    std::vector<task> shutdown_now();
    void close() noexcept;

    /// Has `waiter` told when the pool has terminated, at once if it has.
    void tell_when_terminated(const job_ptr<staged_shutdown>& waiter);

private:
    pin pin_core() noexcept override { return self_.lock(); }
    void run_task(worker& self, queued_task& task) override { door_.runner().run(self, task); }
    void close_doors() noexcept override;
    bool lanes_have_tasks() noexcept override;
    void fail_for_want_of_a_thread() noexcept override;
    void tidy() noexcept override;
    void terminated() noexcept override;

    /// The pool's own, the lanes', and that of the scheduled jobs.
    template <class Visitor>
    void for_each_door(Visitor visit) {
        visit(door_);
        lanes_.for_each(visit);
        visit(schedule_.due_jobs());
    }

    /// Has all who wait for room look again: the limits have changed, or the doors have closed.
    void rouse_waiters() noexcept;
    bool widen_stuck_lanes() noexcept;

    std::weak_ptr<core> self_;
    const task_hooks hooks_;
    scheduler scheduler_;
    pool_door door_;
    lane_registry lanes_;
    schedule schedule_;

    platform::mutex settings_mutex_;
    options settings_;

    platform::mutex termination_mutex_;
    std::vector<job_ptr<staged_shutdown>> termination_waiters_;
};

} // namespace bellows::detail
