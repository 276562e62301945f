#pragma once

#include "queue/backlog.hpp"
#include "scheduler/fault_handler.hpp"
#include "scheduler/handler_queues.hpp"
#include "scheduler/rules.hpp"
#include "scheduler/shared_reactor.hpp"
#include "scheduler/stall_detector.hpp"
#include "scheduler/supervisor.hpp"
#include "scheduler/thread_source.hpp"
#include "scheduler/wake_state.hpp"
#include "scheduler/worker.hpp"

#include <bellows/stats.hpp>

#include <boost/intrusive/list.hpp>

#include <functional>
#include <memory>
#include <stop_token>
#include <vector>

namespace bellows::detail {

/// Keeps a pool's core in memory. A task can end the pool's life as soon as it can be taken, so a thread that
/// still has something to do after publishing one takes a pin first.
using pin = std::shared_ptr<const void>;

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

enum class start_result : std::uint8_t { started, not_needed, failed };

/// A pool's workers: who is awake, how many there are, and when they end. Posting and running take no lock.
/// Everything else happens under one mutex, in a `section`.
///
/// Its definition is in four files: wake_ups.cpp, crew.cpp, watch.cpp and lifecycle.cpp.
class scheduler {
public:
    scheduler(scheduler_owner& owner, const options& settings, const limits& initial, std::size_t cpus,
              std::unique_ptr<reactor> source);
    scheduler(const scheduler&) = delete;
    scheduler& operator=(const scheduler&) = delete;

    /// Completes construction, since the backlog's door needs the scheduler first.
    void serve(backlog& tasks) noexcept { tasks_ = &tasks; }

    pin pin_core() const noexcept { return owner_.pin_core(); }
    segment_store& store() noexcept { return store_; }
    const fault_handler& faults() const noexcept { return faults_; }
    supervisor& timers() noexcept { return supervisor_; }
    reactor& io() const noexcept { return reactor_.get(); }
    std::stop_token stop_token() const noexcept { return stop_source_.get_token(); }

    /// Signalled when no further handler will run.
    std::stop_token handlers_end_token() const noexcept { return handlers_end_.get_token(); }

    platform::atomic<std::size_t>& workers_blocked_at_doors() noexcept { return blocked_at_doors_; }

    // wake_ups.cpp

    void post(work_source handler);

    /// The caller keeps the core alive.
    void post(errand& item) noexcept;

    /// For a thread that is not a worker. Fails once the workers have been told to exit.
    bool try_post(errand& item) noexcept;

    bool needs_notice(demand kind) const noexcept { return wake_.needs_notice(kind); }

    /// Finds a worker for queued work: wakes one, starts one, or watches for a stall.
    void notify(demand kind) noexcept;

    /// The same for whatever is queued.
    void notify_if_work() noexcept;

    bool has_work() const noexcept { return has_handlers() || !tasks_->empty(); }

    /// Lets a worker with nothing else to do count as waiting before it publishes a result.
    void lend_seat_if_idle(worker& self) noexcept;

    void work_started() noexcept;
    void work_finished() noexcept;
    void use_reactor() noexcept;

    // crew.cpp

    /// These are as of a moment ago. `placement_limits` leaves out what only retirement needs.
    limits placement_limits() const noexcept;
    std::size_t threads() const noexcept { return thread_count_.load(std::memory_order_relaxed); }
    std::size_t attached_threads() const noexcept { return attached_count_.load(std::memory_order_relaxed); }
    bool starts_before_queueing() const noexcept { return starts_first_.load(std::memory_order_relaxed); }

    /// Starts a thread for the task, if the pool is running and still has just `threads_seen` threads. The
    /// task is built only once the thread exists.
    start_result start_with(work_source task, clock::time_point stamp, std::size_t threads_seen);

    bool prestart() noexcept;
    void attach();

    /// The first calls no user code, so it may be called under a lock. The second must follow it.
    void set_limits(const limits& wanted) noexcept;
    void heed_limits() noexcept;

    void declare_blocked() noexcept;
    void declare_unblocked() noexcept;

    /// Fills in the fields about threads and handlers.
    void describe(pool_stats& stats);
    void for_each_worker(const std::function<void(const worker&)>& visit);

    // watch.cpp

    /// Does nothing if it is running. The first failure goes to `on_error`.
    bool start_supervisor() noexcept;

    // lifecycle.cpp

    /// Keeps the pool from terminating, while its holder puts things in order. No task may be run or
    /// destroyed meanwhile, since that might destroy the pool, which would wait for the hold.
    class hold;

    /// Keeps the pool from being reported idle while a task that left the queue unrun is being disposed of.
    class disposal;

    // acquire, paired with advance_state(): whoever sees a state sees what led to it.
    pool_state state() const noexcept { return state_.load(std::memory_order_acquire); }
    bool stopped() const noexcept { return state() >= pool_state::stop; }

    void shut_down(const hold&) noexcept;
    void stop(const hold&) noexcept;
    void request_stop() noexcept { stop_source_.request_stop(); }

    /// Call after a change that may have left the pool idle, on a thread that is not going to sleep as a
    /// worker.
    void reconsider() noexcept;

    void join();
    void wait_idle();
    bool await_termination(clock::time_point deadline);

    /// The steps of the destructor, in order.
    void leave_if_own_thread() noexcept;
    void begin_closing(const hold&) noexcept;
    void drain(const hold&) noexcept;
    void finish_closing() noexcept;

private:
    friend class worker_loop;
    class section;

    /// Why no more threads are being started.
    enum class start_trouble : std::uint8_t { none, pausing, retrying };

    class chore final : public timer {
    public:
        chore(scheduler& pool, void (scheduler::*action)() noexcept) noexcept
            : pool_(pool), action_(action) {}
        void fire() noexcept override { (pool_.*action_)(); }

    private:
        scheduler& pool_;
        void (scheduler::*action_)() noexcept;
    };

    // wake_ups.cpp

    bool has_handlers() const noexcept { return !errands_.empty() || !handlers_.empty(); }
    bool has_pending_io() const noexcept;
    bool may_start_for(demand kind) const noexcept;
    bool may_grow_for(demand kind) const noexcept;
    void publish() noexcept;
    void wake(section& locked, worker& sleeper) noexcept;
    void wake_all(section& locked) noexcept;
    void rouse(worker& sleeper) noexcept;
    void fold_tracked_work(worker& self) noexcept;

    clock::time_point sleep_deadline(const worker& self, clock::time_point idle_since) noexcept;

    /// Gives back what only a busy pool needs.
    void rest() noexcept;

    /// Returns whether it slept. The worker is then searching again, or has left.
    bool sleep(worker& self, clock::time_point idle_since);
    void sleep_in_reactor(section& locked, worker& self, clock::time_point deadline);
    void wake_reactor_sleeper() noexcept;

    // crew.cpp

    std::size_t members() const noexcept { return threads() + attached_threads(); }
    void count(worker_role role, std::ptrdiff_t change) noexcept;
    worker& enlist(worker_role role);
    bool launch(worker& recruit) noexcept;
    bool start_idle_worker(section& locked) noexcept;
    void failed_to_start(worker* recruit, const std::exception_ptr& why) noexcept;
    void retry_start() noexcept;
    void work_here(section& locked, worker_role role);
    void run_worker(worker& self);
    void run_supervisor(const std::function<void()>& loop);
    bool may_retire(const worker& self, clock::time_point idle_since) const noexcept;
    bool try_retire(worker& self) noexcept;
    void dismiss(worker& self) noexcept;
    void begin_leaving(worker& self) noexcept;
    void heed_attention(worker& self);

    // watch.cpp

    bool reactor_needs_watching() const noexcept;
    void watch(section& locked, clock::time_point from) noexcept;
    void keep_reactor_served(section& locked) noexcept;
    void tick() noexcept;
    void relieve_reactor(clock::time_point now) noexcept;
    void grow_if_stalled();
    std::size_t stallable_backlog() noexcept;

    // lifecycle.cpp

    void advance_state(pool_state to) noexcept;
    bool stands_in_for_io() const noexcept { return joining_ && !closing_; }
    bool workers_are_idle() const noexcept;
    bool is_idle() noexcept;
    bool is_drained() noexcept;
    void settle(section& locked) noexcept;
    void terminate() noexcept;
    void refuse_own_thread(const char* operation) const;
    void wait_helping(const std::function<bool()>& done);
    void run_errands();
    void join_threads() noexcept;
    void tear_down() noexcept;
    void purge() noexcept;

    // Fixed at construction.
    scheduler_owner& owner_;
    const std::size_t cpus_;
    fault_handler faults_;
    const std::function<void()> on_thread_start_;
    const std::function<void()> on_thread_stop_;
    const std::function<void()> on_terminated_;
    backlog* tasks_ = nullptr;

    thread_source thread_source_;
    std::stop_source stop_source_;
    std::stop_source handlers_end_;
    segment_store store_;
    handler_queues handlers_;
    errand_queue errands_;
    shared_reactor reactor_;
    wake_state wake_;

    // Read on the hot path, and written, seldom, under the mutex.
    alignas(platform::cache_line) platform::atomic<bool> attention_{false}; ///< Some worker should exit.
    platform::atomic<bool> sharded_{false};      ///< There are several workers, so order is not promised.
    platform::atomic<bool> starts_first_{false}; ///< A new task may start a thread rather than queue.
    platform::atomic<bool> reactor_used_{false};
    platform::atomic<bool> observed_{false}; ///< Somebody wants to know when the pool is idle.
    platform::atomic<pool_state> state_{pool_state::running};
    platform::atomic<std::size_t> thread_count_{0};
    platform::atomic<std::size_t> attached_count_{0};
    platform::atomic<std::size_t> core_{0};
    platform::atomic<std::size_t> max_{0};
    const growth_rule growth_;

    /// Exact while every worker sleeps: see `worker::tracked_work`.
    alignas(platform::cache_line) platform::atomic<std::int64_t> tracked_work_{0};
    platform::atomic<std::size_t> disposals_{0};
    platform::atomic<std::size_t> blocked_at_doors_{0};
    alignas(platform::cache_line) platform::atomic<bool> has_spinner_{false};

    alignas(platform::cache_line) mutable platform::mutex mutex_;
    platform::condition_variable changed_;
    limits limits_;
    std::vector<std::unique_ptr<worker>> records_;
    boost::intrusive::list<worker> free_records_;
    boost::intrusive::list<worker> sleepers_; ///< A stack, so that surplus threads go cold and retire.
    worker* reactor_sleeper_ = nullptr;
    std::unique_ptr<platform::thread> last_retired_; ///< Each exiting thread joins the one before it.
    std::size_t starting_ = 0;
    std::size_t largest_ = 0;
    std::size_t declared_blocked_ = 0;
    std::size_t holds_ = 0; ///< `hold` objects and leaving workers.
    std::size_t idle_waiters_ = 0;
    const thread_role* tidier_ = nullptr;
    clock::time_point neglected_until_{}; ///< Until then any sleeper takes the reactor, not just the last.
    start_trouble start_trouble_ = start_trouble::none;
    bool watching_ = false; ///< `tick_` is armed or firing.
    bool kept_for_io_ = false;
    bool joining_ = false;
    bool closing_ = false;
    bool exiting_ = false; ///< Every worker is to exit, and none starts.

    platform::atomic<bool> supervisor_failed_{false};
    stall_detector stalls_; ///< For the supervisor's thread only.
    chore tick_{*this, &scheduler::tick};
    chore start_retry_{*this, &scheduler::retry_start};
    chore keep_alive_{*this, &scheduler::wake_reactor_sleeper};
    supervisor supervisor_;
};

/// A stretch under the scheduler's mutex. Its end draws the consequences of whatever changed, and then does,
/// unlocked, what must not be done under the mutex.
class scheduler::section {
public:
    explicit section(scheduler& pool) noexcept : lock(pool.mutex_), pool_(pool) {}
    section(const section&) = delete;
    section& operator=(const section&) = delete;
    ~section() { end(); }

    /// Does nothing the second time.
    void end() noexcept;

    std::unique_lock<platform::mutex> lock;
    worker* to_unpark = nullptr;
    bool needs_supervisor = false;
    bool terminates = false;

private:
    scheduler& pool_;
};

class scheduler::hold {
public:
    explicit hold(scheduler& pool) noexcept;
    hold(const hold&) = delete;
    hold& operator=(const hold&) = delete;
    ~hold();

private:
    scheduler& pool_;
};

class scheduler::disposal {
public:
    // The count is seq_cst throughout: see `bound`.
    explicit disposal(scheduler& pool) noexcept
        : pool_(pool), pin_(pool.pin_core()), outer_(std::exchange(innermost(), this)) {
        pool_.disposals_.fetch_add(1, std::memory_order_seq_cst);
    }

    disposal(const disposal&) = delete;
    disposal& operator=(const disposal&) = delete;

    ~disposal() {
        innermost() = outer_;
        end();
    }

    /// For a capture's destructor that waits for the pool, which would otherwise wait for itself.
    static void end_all_on_this_thread(const scheduler& pool) noexcept {
        for (disposal* each = innermost(); each; each = each->outer_)
            if (&each->pool_ == &pool) each->end();
    }

private:
    static disposal*& innermost() noexcept { return platform::per_thread<disposal*>(); }

    void end() noexcept {
        if (std::exchange(ended_, true)) return;
        pool_.disposals_.fetch_sub(1, std::memory_order_seq_cst);
        pool_.reconsider();
    }

    scheduler& pool_;
    pin pin_;
    disposal* outer_;
    bool ended_ = false;
};

} // namespace bellows::detail
