#pragma once

#include "admission/arrival.hpp"
#include "admission/ledger.hpp"
#include "admission/overflow.hpp"
#include "admission/shedder.hpp"
#include "admission/task_runner.hpp"
#include "platform/scope_exit.hpp"
#include "queue/backlog.hpp"
#include "scheduler/scheduler.hpp"

#include <bellows/detail/admission/entrance.hpp>

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace bellows::detail {

/// What a door is made from. A pool's and a lane's options both reduce to this.
struct door_settings {
    std::string title; ///< Such as `pool "db"`, for messages.
    std::string name;
    queue_kind queue = queue_kind::segmented;
    std::size_t capacity = unbounded;
    saturation_policy policy = abort_policy{};
    std::size_t max_waiters = 0;
    duration max_wait = forever;
    duration timeout = forever;
    std::optional<shedding> shed{};
    timing_mode timing = timing_mode::off;
};

/// Admission, written once for a pool and its lanes. A subclass says where a task goes and which worker takes
/// it. From here a task passes to the `task_runner`, the `overflow_handler` or the `task_remover`, and the
/// `ledger` counts how it ends.
class door {
public:
    door(const door&) = delete;
    door& operator=(const door&) = delete;

    scheduler& pool() const noexcept { return pool_; }
    backlog& tasks() noexcept { return backlog_; }
    const backlog& tasks() const noexcept { return backlog_; }
    task_runner& runner() noexcept { return runner_; }
    overflow_handler& overflow() noexcept { return overflow_; }
    ledger& counts() noexcept { return ledger_; }
    const std::string& name() const noexcept { return name_; }

    /// Completes construction. `share` then keeps both this door and its pool's core in memory.
    void set_owner(const std::shared_ptr<door>& self) noexcept { self_ = self; }
    std::shared_ptr<door> share() const noexcept { return self_.lock(); }

    error_code offer(work_source body, const task_options* options, caller who);
    void offer(job& task, caller who, clock::time_point give_up);

    /// Ties a job to this door and applies the default deadlines. It fails if they cannot be watched.
    errc prepare(job& task);

    /// Queues a prepared job whether or not there is room or the door is open.
    void force(job& task) noexcept;

    /// Admits the task, or says why not. The second passes those in line, and does not shed.
    errc try_admit(const arrival& task);
    virtual errc admit(const arrival& task, clock::time_point now) = 0;

    /// For a worker that waits for `task`.
    virtual bool run_out_of_turn(worker& self, job& task) = 0;

    /// A task has ended, and its result is about to be published. `finisher` is the worker that is now free
    /// to take another, if any.
    virtual void on_finished(worker* finisher) noexcept = 0;

    /// The first two count a pool's workers, or a lane's slots.
    virtual std::size_t running_limit() const noexcept = 0;
    virtual std::size_t running() const noexcept = 0;
    virtual std::size_t queued() const noexcept = 0;

    /// Whether some task waits that no consumer is waiting for.
    bool has_backlog() const noexcept { return backlog_.places().excess() > 0; }

    /// Whether a task that is about to start has waited too long to be worth it.
    bool sheds(clock::time_point arrived, clock::time_point now) noexcept {
        return shedder_ && shedder_->expires(arrived, now);
    }

    /// As precise as this door's options need.
    clock::time_point now() const noexcept {
        return precise_clock_ ? platform::now() : platform::coarse_now();
    }

    /// Its name and limits.
    std::string describe() const;

    std::vector<task_info> queued_tasks();

    /// Adds this door's figures to `stats`, but for the running tasks.
    void add_to(task_stats& stats);
    void add_running_to(std::vector<running_task>& tasks);

protected:
    door(scheduler& pool, const task_hooks& hooks, door_settings settings);
    ~door() = default;

    /// As `admit`, for a task that must not wait in the queue.
    virtual errc admit_without_queueing(const arrival& task, clock::time_point now) = 0;

    virtual bool is_pools_own() const noexcept = 0;

    /// Queues a task that has a place, and finds it a thread.
    virtual void enqueue(const arrival& task, clock::time_point now) = 0;

    /// Builds an admitted task in `into`, and moves its job to the phase `to`. It builds nothing if the job
    /// has ended meanwhile.
    void build(const arrival& task, work& into, phase to) {
        task.task ? build_job(task, into, to) : task.body->build(into);
    }

    /// Puts a task that has a place in the backlog, and gives the place back unless the task went in. Then it
    /// calls `notify` if `needs_notice`. The task may destroy this door as soon as it can be taken, so the
    /// question is put just before that, where the queue allows, and only the rare notice pays to keep the
    /// door alive.
    template <class Question, class Notice>
    [[gnu::always_inline]] void push(const arrival& task, clock::time_point now, Question needs_notice,
                                     Notice notify) {
        std::shared_ptr<door> pinned = backlog_.publishes_last() ? nullptr : share();
        bool built = false;
        const scope_exit finish([&] {
            if (!built) [[unlikely]]
                undo_entry();
            if (pinned && needs_notice()) notify();
        });
        const auto builder = [&](work& into) {
            build(task, into, phase::queued);
            built = !into.empty();
        };
        backlog_.push(builder, task.task ? task.task->priority() : 0, now, [&] {
            if (needs_notice()) [[unlikely]]
                pinned = share();
        });
    }

private:
    [[gnu::noinline]] error_code offer_as_job(work_source body, const task_options& options, caller who);
    error_code enter(const arrival& task, caller who);
    [[gnu::noinline]] error_code turn_away(const arrival& task, caller who, errc reason);
    void build_job(const arrival& task, work& into, phase to);
    [[gnu::noinline]] void undo_entry() noexcept;

    scheduler& pool_;
    task_runner runner_;
    const bool precise_clock_;
    const duration default_max_wait_;
    const duration default_timeout_;
    const std::unique_ptr<shedder> shedder_;
    const std::string title_;
    const std::string name_;
    std::weak_ptr<door> self_;
    overflow_handler overflow_;
    backlog backlog_;
    ledger ledger_;
};

/// Sorts the tasks oldest first, and keeps at most `most`.
void keep_oldest(std::vector<running_task>& tasks, std::size_t most);

} // namespace bellows::detail
