#pragma once

#include <bellows/detail/asio/pool_context.hpp>
#include <bellows/detail/convenience/core_access.hpp>
#include <bellows/detail/convenience/shutdown_operation.hpp>
#include <bellows/doors.hpp>
#include <bellows/executor.hpp>
#include <bellows/options.hpp>
#include <bellows/pool_control.hpp>

#include <boost/asio/defer.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/execution_context.hpp>
#include <boost/asio/post.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

namespace bellows {

class lane;

/// An elastic thread pool that is also an Asio execution context.
///
/// What arrives through its executor is a handler, and is never refused. What arrives through its `doors` is
/// a task, and is bounded. `pool_control` has the lifecycle, the sizes and the stats.
///
/// @par Thread safety
/// Every member but the destructor may be called from any thread, the pool's workers included, at the same
/// time.
class thread_pool : public pool_control, public doors, detail::asio_lookup {
public:
    using executor_type = basic_executor<>;

    /// A pool with the default options. No constructor starts a thread.
    thread_pool() : thread_pool(detail::make_core(new_context())) {}

    /// A pool of `threads` threads. With 0, work runs on attached threads only.
    ///
    /// @par Errors
    /// `std::invalid_argument` above `thread_limit`.
    thread_pool(std::size_t threads) : thread_pool(detail::make_core(new_context(), threads)) {}

    /// @par Errors
    /// `std::invalid_argument`, naming the field and the fix.
    explicit thread_pool(const options& settings) : thread_pool(detail::make_core(new_context(), settings)) {}

    /// Closes the doors, requests stop, and waits for every accepted task and for the handlers already
    /// queued. Scheduled jobs not yet due are cancelled; later handlers and pending I/O are destroyed. It may
    /// run on one of the pool's own threads, and then waits for all the others.
    ~thread_pool() { close(); }

    executor_type get_executor() noexcept { return {reinterpret_cast<std::uintptr_t>(&context_), {}}; }
    executor_type executor() noexcept { return get_executor(); }

    /// The context that holds the services of I/O objects built on this pool.
    operator boost::asio::execution_context&() noexcept { return context_.services(); }
    operator const boost::asio::execution_context&() const noexcept { return context_.services(); }

    /// Makes a lane: a share of these threads with its own limits. Needs `<bellows/lane.hpp>`.
    ///
    /// @par Errors
    /// `std::invalid_argument`, naming the field and the fix.
    inline lane make_lane(lane_options settings);

    /// Runs a task once, no sooner than `delay` from now. It takes no place in the queue, never meets the
    /// policy and is never refused when due. `max_wait` counts from then.
    ///
    /// @par Errors
    /// `rejected_execution` with `errc::shut_down` or `no_thread`.
    template <task_callable F>
    future<task_result_t<F>> schedule_after(duration delay, F&& task, const task_options& options = {}) {
        using result = task_result_t<F>;
        return schedule<future<result>, result>(std::forward<F>(task), options, {.first_delay = delay});
    }

    /// As `schedule_after`, with the delay that `Clock` shows now.
    template <class Clock, class Duration, task_callable F>
    future<task_result_t<F>> schedule_at(std::chrono::time_point<Clock, Duration> when, F&& task,
                                         const task_options& options = {}) {
        return schedule_after(detail::time_until(when), std::forward<F>(task), options);
    }

    /// Runs a task after `first_delay`, and then at each multiple of `period` from there. Runs never overlap:
    /// a tick that passes while the job is late or running, or finds the pool saturated, is counted and
    /// skipped.
    ///
    /// @par Errors
    /// As `schedule_after`, and `std::invalid_argument` unless `period` is positive.
    template <task_callable F>
    periodic_job schedule_at_fixed_rate(duration first_delay, duration period, F&& task,
                                        const periodic_options& options = {}) {
        return schedule<periodic_job, void>(
            std::forward<F>(task), {.label = options.label},
            {first_delay, detail::timetable::repeat::at_fixed_rate, period, options.on_exception});
    }

    /// As `schedule_at_fixed_rate`, but each run is due `delay` after the end of the one before.
    template <task_callable F>
    periodic_job schedule_with_fixed_delay(duration first_delay, duration delay, F&& task,
                                           const periodic_options& options = {}) {
        return schedule<periodic_job, void>(
            std::forward<F>(task), {.label = options.label},
            {first_delay, detail::timetable::repeat::with_fixed_delay, delay, options.on_exception});
    }

    /// Calls `shutdown`; calls `stop` if the pool has not terminated `drain_for` later; and gives up
    /// `stop_for` after that.
    ///
    /// @par Completion signature
    /// `void(error_code, shutdown_report)`, when the pool terminates or at the last deadline, on the token's
    /// executor and never from inside this call. Stuck tasks are in the report, and are not an error.
    /// @par Errors
    /// `resource_deadlock_would_occur`, with nothing changed, if the handler lives on this pool. The
    /// initiation throws `rejected_execution` with `errc::no_thread` if no thread can be started to watch the
    /// deadlines.
    /// @par Cancellation
    /// Terminal, partial and total. The wait ends with `asio::error::operation_aborted`; the shutdown goes
    /// on.
    template <class Token = boost::asio::use_awaitable_t<>>
    auto async_shutdown(duration drain_for, duration stop_for, Token&& token = {}) {
        return boost::asio::async_initiate<Token, detail::shutdown_completion::signature>(
            detail::initiate_shutdown(core()), token, drain_for, stop_for);
    }

private:
    static std::unique_ptr<detail::reactor> new_context() { return std::make_unique<detail::pool_context>(); }

    explicit thread_pool(std::shared_ptr<detail::core> made) noexcept
        : pool_control(std::move(made)), doors(detail::door_of(core())) {
        context_.bind(*this, detail::scheduler_of(core()));
    }

    template <class Handle, class T, class F>
    Handle schedule(F&& task, const task_options& options, const detail::timetable& when) {
        auto job = detail::make_job<T>(std::forward<F>(task), options);
        detail::schedule_job(core(), *job, when);
        return detail::future_access::wrap<Handle>(std::move(job));
    }

    detail::pool_context& context_ = static_cast<detail::pool_context&>(detail::reactor_of(core()));
};

} // namespace bellows
