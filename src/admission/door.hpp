#pragma once

#include "admission/job_control.hpp"
#include "admission/ledger.hpp"
#include "admission/shedder.hpp"
#include "admission/waiting_room.hpp"
#include "queue/backlog.hpp"
#include "scheduler/scheduler.hpp"

#include <bellows/detail/admission/entrance.hpp>
#include <bellows/task.hpp>

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace bellows::detail {

struct task_hooks {
    decltype(options::before_task) before;
    decltype(options::after_task) after;
};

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

/// A task on its way in: a callable not yet moved from, a job, or a job that is waiting to be given the
/// callable.
struct arrival {
    const work_source* body = nullptr;
    job* task = nullptr;
    phase from = phase::outside;
    clock::time_point give_up =
        never; ///< The job is cancelled if its submitter is still at the door by then.
};

/// The library's side of a `bellows::task`.
struct task_access {
    /// Adds an empty task, so that nothing can fail once a real one has been taken from its queue.
    static queued_task& append_to(std::vector<task>& tasks);

    static bool is_portable(const task& handed_back) noexcept;
};

/// Admission, written once for a pool and its lanes. It carries out the policy's verdicts, runs what it has
/// admitted, and accounts for how each task ends. A subclass says where a task goes and who runs it.
///
/// Its definition is in three files: door_entry.cpp, door_running.cpp and door_removal.cpp.
class door : private room_listener {
public:
    door(const door&) = delete;
    door& operator=(const door&) = delete;

    scheduler& pool() const noexcept { return pool_; }
    backlog& tasks() noexcept { return backlog_; }
    const backlog& tasks() const noexcept { return backlog_; }
    const std::string& name() const noexcept { return name_; }

    /// Completes construction. `share` then keeps both this door and its pool's core in memory.
    void set_owner(const std::shared_ptr<door>& self) noexcept { self_ = self; }
    std::shared_ptr<door> share() const noexcept { return self_.lock(); }

    // door_entry.cpp

    error_code offer(work_source body, const task_options* options, caller who);
    void offer(job& task, caller who, clock::time_point give_up);

    /// Ties a job to this door and applies the default deadlines. It fails if they cannot be watched.
    errc prepare(job& task);

    /// Queues a prepared job whether or not there is room or the door is open.
    void force(job& task) noexcept;

    std::shared_ptr<const saturation_policy>
    exchange_policy(std::shared_ptr<const saturation_policy> policy) noexcept;

    /// Lets those who wait for room look again.
    void on_room() noexcept override;

    /// Its name and limits.
    std::string describe() const;

    // door_running.cpp

    /// Runs a task that has left the backlog, or never entered it.
    void run(worker& self, queued_task& task);

    /// For a worker that waits for `task`.
    virtual bool run_out_of_turn(worker& self, job& task) = 0;

    void finish_suspended(job& task, job::ending how) noexcept;

    // door_removal.cpp

    /// For the thread that has moved `task` out of the phase `from` to `done`.
    void on_withdrawn(job& task, phase from, errc why) noexcept;

    std::vector<task_info> queued_tasks();
    std::size_t remove_if(const std::function<bool(const task_info&)>& predicate);

    /// Empties the backlog of a closed door. It runs and destroys no task: see `scheduler::hold`.
    void hand_back_all(std::vector<bellows::task>& into);

    /// The same for a job that is not yet due.
    bool hand_back_outsider(job& task) noexcept;

    /// Ends whatever a terminating pool has left, and tells the waiters of coroutines that will never resume.
    void fail_all() noexcept;

    /// Fails the queued jobs that have a waiter.
    void fail_awaited(errc why);

    /// Adds this door's figures to `stats`, but for the running tasks.
    void add_to(task_stats& stats);
    void add_running_to(std::vector<running_task>& tasks);

protected:
    door(scheduler& pool, const task_hooks& hooks, door_settings settings);
    ~door() = default;

    /// Places the task, by `enqueue` or otherwise, or says why not.
    virtual errc admit(const arrival& task, clock::time_point now) = 0;

    /// The same for a task that must not wait in the queue.
    virtual errc admit_without_queueing(const arrival& task, clock::time_point now) = 0;

    virtual bool is_pools_own() const noexcept = 0;

    /// The first two count a pool's workers, or a lane's slots.
    virtual std::size_t running_limit() const noexcept = 0;
    virtual std::size_t running() const noexcept = 0;
    virtual std::size_t queued() const noexcept = 0;

    /// Queues a task that has a place, and finds it a thread.
    virtual void enqueue(const arrival& task, clock::time_point now) = 0;

    /// A task has ended, and its result is about to be published. `finisher` is the worker that is now free
    /// to take another, if any.
    virtual void on_finished(worker* finisher) noexcept = 0;

    /// Builds an admitted task in `into`, and moves its job to the phase `to`. It builds nothing if the job
    /// has ended meanwhile.
    void build(const arrival& task, work& into, phase to) {
        task.task ? build_job(task, into, to) : task.body->build(into);
    }

    /// Puts a task that has a place in the backlog. The place is given back unless the task went in.
    template <class Claimed>
    void push(const arrival& task, clock::time_point now, Claimed claimed) {
        bool built = false;
        const scope_exit undo([&] {
            if (!built) [[unlikely]]
                undo_entry();
        });
        const auto builder = [&](work& into) {
            build(task, into, phase::queued);
            built = !into.empty();
        };
        backlog_.push(builder, task.task ? task.task->priority() : 0, now, claimed);
    }

    /// Runs a job that the caller has moved to the phase `running`. A job run out of turn has no time of
    /// arrival, and no `finisher`, since its worker goes back to the task that was waiting.
    void run_job(worker& self, job& task, std::optional<clock::time_point> arrived, worker* finisher);

    ledger& counts() noexcept { return ledger_; }

private:
    enum class answer : std::uint8_t { accepted, refused, discarded };

    /// Whether some task waits that no consumer is waiting for.
    bool has_backlog() const noexcept { return backlog_.places().excess() > 0; }

    clock::time_point now() const noexcept {
        return precise_clock_ ? platform::now() : platform::coarse_now();
    }

    // door_entry.cpp

    error_code enter(const arrival& task, caller who);
    errc try_admit(const arrival& task);
    answer apply_policy(const arrival& task, caller who, errc& reason);
    verdict ask_policy(errc reason);
    errc block_for_room(const arrival& task, duration limit);
    bool suspend_for_room(const arrival& task, duration limit);
    bool admit_suspended(job& task) noexcept;
    static void fill(const arrival& task);
    void build_job(const arrival& task, work& into, phase to);
    void undo_entry() noexcept;

    // door_running.cpp

    void run_plain(worker& self, queued_task& task);
    void repeat_job(job& task, std::size_t worker_index, clock::time_point start) noexcept;
    void run_on_caller(const arrival& task);
    void begin_job(job& task, clock::time_point start) noexcept;
    void call_after_hook(job& task);
    errc wind_up(job& task) noexcept;
    void count_completed(std::size_t worker_index, clock::time_point start) noexcept;

    // door_removal.cpp

    bool evict(std::size_t victims);
    bool drop_one(queue_end end, errc why, tally fate, cell_releaser& releaser) noexcept;
    void end_unrun(job& task, errc why, tally fate) noexcept;

    backlog backlog_;
    scheduler& pool_;
    const task_hooks& hooks_;
    const bool precise_clock_;
    const duration default_max_wait_;
    const duration default_timeout_;
    const std::unique_ptr<shedder> shedder_;
    const std::string title_;
    const std::string name_;
    std::weak_ptr<door> self_;
    waiting_room room_;
    ledger ledger_;

    platform::mutex policy_mutex_;
    std::shared_ptr<const saturation_policy> policy_;
    platform::atomic<std::size_t> own_tasks_blocked_{0};
};

/// Sorts the tasks oldest first, and keeps at most `most`.
void keep_oldest(std::vector<running_task>& tasks, std::size_t most);

} // namespace bellows::detail
