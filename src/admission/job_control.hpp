#pragma once

#include "scheduler/scheduler.hpp"

#include <bellows/detail/admission/job.hpp>

#include <boost/intrusive/list_hook.hpp>

#include <memory>
#include <optional>
#include <string>

namespace bellows::detail {

/// How often a worker looks again at a job that it cannot run yet, because it is not due or its lane is full.
inline constexpr std::chrono::milliseconds help_period{2};

/// A timer that holds a reference to its job while it is armed. Its action may find the job in any phase.
class job_timer final : public timer {
public:
    job_timer(job& owner, void (*action)(job&)) noexcept : owner_(owner), action_(action) {}

    /// Once only, since a periodic job has no deadlines. The job must have details. The caller holds a
    /// reference of its own. A job that has left its pool is not kept armed.
    void arm(supervisor& timers, clock::time_point due) noexcept;

    /// Returns false if it was not armed, which includes being about to fire.
    bool disarm(supervisor& timers) noexcept;

private:
    void fire() noexcept override;

    job& owner_;
    void (*action_)(job&);
    platform::atomic<bool> may_be_armed_{false};
};

/// What a scheduled job does besides running.
class job_plan {
public:
    virtual ~job_plan() = default;

    /// Whether the job's exceptions go to `on_error` rather than to its handle.
    virtual bool reports_exceptions() const noexcept = 0;

    /// After a run that threw or did not: whether the job means to run again.
    virtual bool repeats(bool threw) noexcept = 0;

    /// Moves a repeating job from `running` back to `outside`, unless it is to end after all.
    virtual bool rewind() noexcept = 0;

    /// The job has ended, or left its pool.
    virtual void detach() noexcept = 0;
};

/// The parts of a job that most jobs do without.
struct job_details : block_allocated {
    explicit job_details(job& task) noexcept;

    job& owner;
    std::string label;
    duration max_wait = forever;
    duration timeout = forever;
    clock::time_point expires = never;
    clock::time_point started{};

    job_timer expiry;   ///< `max_wait` has passed.
    job_timer patience; ///< The policy's limit on waiting for room has passed.
    job_timer overrun;  ///< `timeout` has passed.

    boost::intrusive::list_member_hook<> waiting_hook;
    boost::intrusive::list_member_hook<> running_hook;
};

/// A job's own stop state, which also follows its pool's.
struct stop_link : block_allocated {
    struct forward {
        void operator()() const noexcept { source.request_stop(); }
        std::stop_source& source;
    };

    std::stop_source source;
    std::optional<std::stop_callback<forward>> from_pool;
};

/// The library's side of a job. Except where they say otherwise, the members are for whoever owns the job's
/// current phase.
class job_control {
public:
    /// Every node in a backlog is a job.
    explicit job_control(task_node& task) noexcept : job_(*of(&task)) {}
    static job* of(task_node* node) noexcept { return static_cast<job*>(node); }

    static job_plan& plan_of(const job& scheduled) noexcept { return *scheduled.plan_; }

    job_details* details() const noexcept { return job_.details_.get(); }
    job_plan* plan() const noexcept { return job_.plan_.get(); }
    bool is_portable() const noexcept { return job_.is_portable(); }
    bool has_waiter() const noexcept { return job_.errors_to_ == job::audience::waiter; }
    task_info info() const;
    bool has_left_pool() const noexcept;

    /// These four only before any other thread can know of the job.
    void set_plan(std::unique_ptr<job_plan> plan) noexcept { job_.plan_ = std::move(plan); }
    job_details& ensure_details();
    void bind(door& entrance) noexcept;
    void keep_door_alive() noexcept;

    /// Ends a job that has not started, from any thread. `why` may be `errc{}` with an exception to deliver.
    bool withdraw(errc why, const std::exception_ptr& thrown = nullptr) noexcept;
    bool withdraw_from(phase from, errc why, const std::exception_ptr& thrown = nullptr) noexcept;

    /// Asks a running job to stop, from any thread.
    bool interrupt(errc why) noexcept;

    /// Tells the waiter of a running job, from any thread, that it will never finish.
    void abandon() noexcept { job_.settle(errc::interrupted); }

    /// Calls the body with a `task_frame` in place. With neither a `pool` nor a waiter, it lets exceptions
    /// pass.
    job::progress invoke(scheduler* pool);

    /// What the body threw.
    std::exception_ptr& thrown() noexcept { return job_.thrown_; }

    std::stop_token stop_token(scheduler* pool);

    /// Both leave the phase `running`. `try_rewind` fails if the job was interrupted; `stop_running` says
    /// why.
    bool try_rewind() noexcept;
    errc stop_running() noexcept;

    /// Disarms its timers and tells its plan.
    void detach_from(scheduler& pool) noexcept;

    void destroy_body() noexcept;

    /// Publishes the outcome, having destroyed a value that is not part of it.
    void finish(errc outcome) noexcept;

private:
    job& job_;
};

} // namespace bellows::detail
