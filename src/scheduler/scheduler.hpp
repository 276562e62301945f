#pragma once

#include "scheduler/crew.hpp"
#include "scheduler/fault_handler.hpp"
#include "scheduler/lifecycle.hpp"
#include "scheduler/outstanding_work.hpp"
#include "scheduler/roster.hpp"
#include "scheduler/shared_reactor.hpp"
#include "scheduler/sleepers.hpp"
#include "scheduler/supervisor.hpp"
#include "scheduler/wake_state.hpp"
#include "scheduler/watch.hpp"
#include "scheduler/work_queues.hpp"

#include <bellows/stats.hpp>

#include <functional>
#include <memory>

namespace bellows::detail {

/// What the scheduler needs from the layers above it.
class scheduler_owner {
public:
    virtual pin pin_core() noexcept = 0;

    /// Runs a task from the pool's own backlog. Its node, if any, is in the phase `running`.
    virtual void run_task(worker& self, queued_task& task) = 0;

    /// These two are called under the scheduler's mutex.
    virtual void close_doors() noexcept = 0;
    virtual bool lanes_have_tasks() noexcept = 0;

    /// No worker is left and none could be started: tell the waiters.
    virtual void fail_for_want_of_a_thread() noexcept = 0;

    /// The pool is about to terminate, and then has: end whatever is left.
    virtual void tidy() noexcept = 0;
    virtual void terminated() noexcept = 0;

protected:
    ~scheduler_owner() = default;
};

/// Finds a worker for each item that is posted, and is where the parts of this layer meet. Posting and
/// running take no lock. The parts share one mutex for everything else, which they take as a `section`.
class scheduler {
public:
    scheduler(scheduler_owner& owner, const options& settings, const limits& initial, std::size_t cpus,
              std::unique_ptr<reactor> source);
    scheduler(const scheduler&) = delete;
    scheduler& operator=(const scheduler&) = delete;

    scheduler_owner& owner() const noexcept { return owner_; }
    fault_handler& faults() noexcept { return faults_; }
    work_queues& queues() noexcept { return queues_; }
    backlog& tasks() const noexcept { return queues_.tasks(); }
    shared_reactor& io() noexcept { return reactor_; }
    wake_state& wake() noexcept { return wake_; }
    outstanding_work& outstanding() noexcept { return outstanding_; }
    worker_roster& roster() noexcept { return roster_; }
    worker_crew& crew() noexcept { return crew_; }
    sleeping_workers& sleepers() noexcept { return sleepers_; }
    pool_watch& watch() noexcept { return watch_; }
    pool_lifecycle& lifecycle() noexcept { return lifecycle_; }
    supervisor& timers() noexcept { return supervisor_; }
    platform::mutex& mutex() noexcept { return mutex_; }

    std::size_t cpus() const noexcept { return cpus_; }
    pin pin_core() const noexcept { return owner_.pin_core(); }

    /// The compiled half of `post_handler`.
    claimed_cell claim_handler_cell(pin& owes_notice);

    /// The caller keeps the core alive.
    void post(errand& item) noexcept;

    /// For a thread that is not a worker. Fails once the workers have been told to exit.
    bool try_post(errand& item) noexcept;

    bool needs_notice(demand kind) const noexcept { return wake_.needs_notice(kind); }

    /// Finds a worker for queued work: wakes one, starts one, or watches for a stall.
    void notify(demand kind) noexcept;

    /// The same for whatever is queued.
    void notify_if_work() noexcept;

    /// Lets a worker with nothing else to do count as waiting before it publishes a result.
    void lend_seat_if_idle(worker& self) noexcept;

    void use_reactor() noexcept;

    /// Gives back what only a busy pool needs.
    void rest() noexcept;

    /// Under the mutex: brings what is read without it up to date.
    void publish() noexcept;

    /// These four are as of a moment ago.
    bool wants_a_worker_to_leave() const noexcept { return has_surplus_.load(std::memory_order_relaxed); }
    bool starts_before_queueing() const noexcept { return starts_first_.load(std::memory_order_relaxed); }
    handler_order order() const noexcept { return order_.load(std::memory_order_relaxed); }
    limits placement_limits() const noexcept { return roster_.placement_limits(tasks().capacity()); }

    /// The first calls no user code, so it may be called under a lock. The second must follow it.
    void set_limits(const limits& wanted) noexcept;
    void heed_limits() noexcept;

    /// Fills in the fields about threads and handlers.
    void describe(pool_stats& stats);
    void for_each_worker(const std::function<void(const worker&)>& visit);

    platform::atomic<std::size_t>& workers_blocked_at_doors() noexcept { return blocked_at_doors_; }

private:
    /// Kept apart, so that a post saves few registers.
    [[gnu::noinline]] void take_pin(pin& into) const noexcept { into = pin_core(); }

    // Read for every item, and seldom written.
    scheduler_owner& owner_;
    const std::size_t cpus_;
    platform::atomic<bool> has_surplus_{false};
    platform::atomic<bool> starts_first_{false};
    platform::atomic<handler_order> order_{handler_order::as_posted};
    fault_handler faults_;

    work_queues queues_;
    shared_reactor reactor_;
    wake_state wake_;
    outstanding_work outstanding_{*this};
    worker_roster roster_;
    pool_lifecycle lifecycle_;

    alignas(platform::cache_line) platform::mutex mutex_;
    sleeping_workers sleepers_{*this};
    pool_watch watch_{*this};
    worker_crew crew_;
    platform::atomic<std::size_t> blocked_at_doors_{0};

    /// Last, so that it lets go of the parts' timers before they are destroyed.
    alignas(platform::cache_line) supervisor supervisor_;
};

} // namespace bellows::detail
