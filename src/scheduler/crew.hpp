#pragma once

#include "scheduler/rules.hpp"
#include "scheduler/section.hpp"
#include "scheduler/supervisor.hpp"
#include "scheduler/thread_source.hpp"

#include <exception>
#include <functional>
#include <memory>

namespace bellows::detail {

enum class start_result : std::uint8_t { started, not_needed, failed };

/// Starts and ends a pool's threads. They start outside the scheduler's mutex, and a failed start rolls back.
class worker_crew {
public:
    worker_crew(scheduler& pool, const options& settings);

    // These take the scheduler's mutex.

    /// Starts a thread for the task, if the pool is running and still has just `threads_seen` threads. The
    /// task is built only once the thread exists.
    start_result start_with(work_source task, clock::time_point stamp, std::size_t threads_seen);

    bool prestart() noexcept;
    void attach();

    /// Does nothing if it is running. The first failure goes to `on_error`.
    bool start_supervisor() noexcept;

    void declare_blocked() noexcept;
    void declare_unblocked() noexcept;

    /// For a worker that has seen `scheduler::wants_a_worker_to_leave`.
    void leave_if_told(worker& self);

    /// The first step of the pool's destructor.
    void leave_if_own_thread() noexcept;

    /// Once no worker is left.
    void join_threads() noexcept;

    // Under the scheduler's mutex.

    /// Whether waiting work may start a thread at once, and whether it may after a stall.
    bool may_start_for(demand kind) const noexcept;
    bool may_grow_for(demand kind) const noexcept;

    /// Whether the last start failed, and whether the next is still being put off.
    bool has_trouble() const noexcept { return trouble_ != start_trouble::none; }
    bool is_pausing() const noexcept { return trouble_ == start_trouble::pausing; }

    /// These two end the section.
    bool start_idle_worker(section& locked) noexcept;
    void work_here(section& locked, worker_kind kind);

    clock::time_point end_of_keep_alive(clock::time_point idle_since) const noexcept;
    bool is_told_to_leave(const worker& self) const noexcept;

    /// For a searching worker with a seat. It leaves if it has idled long enough and nothing needs it.
    bool try_retire(worker& self, clock::time_point idle_since) noexcept;

private:
    enum class start_trouble : std::uint8_t { none, pausing, retrying };

    bool launch(worker& recruit) noexcept;
    void failed_to_start(worker* recruit, const std::exception_ptr& why) noexcept;
    void retry_start() noexcept;
    void run_worker(worker& self);
    void run_supervisor(const std::function<void()>& loop);
    bool may_retire(const worker& self, clock::time_point idle_since) const noexcept;
    void dismiss(worker& self) noexcept;
    void begin_leaving(worker& self) noexcept;

    scheduler& pool_;
    start_trouble trouble_ = start_trouble::none;
    platform::atomic<bool> supervisor_failed_{false};
    std::size_t declared_blocked_ = 0;
    std::unique_ptr<platform::thread> last_retired_; ///< Each exiting thread joins the one before it.
    chore<worker_crew, &worker_crew::retry_start> start_retry_{*this};

    thread_source source_;
    const std::function<void()> on_thread_start_;
    const std::function<void()> on_thread_stop_;
};

} // namespace bellows::detail
