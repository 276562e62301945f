#pragma once

#include <bellows/detail/admission/callable_job.hpp>
#include <bellows/detail/admission/entrance.hpp>
#include <bellows/detail/asio/offload.hpp>
#include <bellows/future.hpp>
#include <bellows/gate.hpp>
#include <bellows/take.hpp>

#include <boost/asio/use_awaitable.hpp>

#include <concepts>
#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

namespace bellows {

namespace detail {
template <class T>
struct batch;
}

/// The ways to offer a task to a `thread_pool` or a `lane`. A task counts against the capacity, and meets the
/// saturation policy when there is no room. Each one ends exactly once: it runs, or its waiter is told why
/// not.
///
/// @par Errors
/// Besides those stated with it, a door passes on what the policy, an allocation or a copy of the callable
/// throws. The task is then not accepted.
/// @par Thread safety
/// Every member may be called from any thread, the pool's workers included, at the same time. A task's body
/// and its captures' destructors may call the pool. Its copy and move constructors must not: they run in a
/// queue cell.
class doors {
public:
    /// Offers a task that nobody waits for. What it throws goes to `options::on_error`.
    ///
    /// @par Errors
    /// `rejected_execution` with `errc::saturated`, `shut_down` or `no_thread`. `task` is then left intact.
    template <task_callable F>
    void execute(F&& task) const {
        offer(std::forward<F>(task), nullptr, detail::caller::blocks);
    }

    template <task_callable F>
    void execute(F&& task, const task_options& options) const {
        offer(std::forward<F>(task), &options, detail::caller::blocks);
    }

    /// As `execute`, but never applies the policy: it returns the reason for a refusal, and leaves `task`
    /// intact.
    template <task_callable F>
    error_code try_execute(F&& task) const {
        return offer(std::forward<F>(task), nullptr, detail::caller::tries);
    }

    template <task_callable F>
    error_code try_execute(F&& task, const task_options& options) const {
        return offer(std::forward<F>(task), &options, detail::caller::tries);
    }

    /// Offers a task and returns its future. That of a discarded task holds the reason.
    ///
    /// @par Errors
    /// `rejected_execution` with `errc::saturated`, `shut_down` or `no_thread`.
    template <task_callable F>
    future<task_result_t<F>> submit(F&& task, const task_options& options = {}) const {
        return submit_by(detail::never, std::forward<F>(task), options);
    }

    /// Runs a task on the pool and completes with its result. The submitting thread never runs the task or
    /// blocks: where the policy says to, the operation waits in line for room. A token that starts the
    /// operation later, as `use_awaitable` and `deferred` do, needs this object and the label to last until
    /// then.
    ///
    /// @par Completion signature
    /// `void(std::exception_ptr, T)`, or `void(std::exception_ptr)` for a task that returns nothing. It is
    /// called once, on the token's executor, never from inside this call. A handler with no executor of its
    /// own runs on the worker after the task, or on `asio::system_executor` if the task did not end on a
    /// worker.
    /// @par Errors
    /// Through the `exception_ptr`: what the task or the policy threw; `rejected_execution` if the task never
    /// ran; `boost::system::system_error` with `errc::timed_out` or `interrupted`.
    /// @par Cancellation
    /// Terminal, partial and total end a task that has not started, at once, with `errc::cancelled`. Terminal
    /// also asks a running task to stop, and then follows `task_options::on_timeout`.
    template <offload_callable F, detail::completion_token Token>
    auto async_submit(F&& task, const task_options& options, Token&& token) const {
        return offload<detail::throwing_completion<result_of<F>>>(std::forward<F>(task), options,
                                                                  std::forward<Token>(token));
    }

    template <offload_callable F, detail::completion_token Token>
    auto async_submit(F&& task, Token&& token) const {
        return async_submit(std::forward<F>(task), {}, std::forward<Token>(token));
    }

    template <offload_callable F>
    [[nodiscard]] auto async_submit(F&& task, const task_options& options = {}) const {
        return async_submit(std::forward<F>(task), options, boost::asio::use_awaitable);
    }

    /// As `async_submit`, but the pool's errors are values, so that a refusal throws nothing, and `T` need
    /// only be movable.
    ///
    /// @par Completion signature
    /// `void(std::exception_ptr, boost::system::result<T>)`. The exception is the task's or the policy's own.
    template <offload_callable F, detail::completion_token Token>
    auto async_try_submit(F&& task, const task_options& options, Token&& token) const {
        return offload<detail::result_completion<result_of<F>>>(std::forward<F>(task), options,
                                                                std::forward<Token>(token));
    }

    template <offload_callable F, detail::completion_token Token>
    auto async_try_submit(F&& task, Token&& token) const {
        return async_try_submit(std::forward<F>(task), {}, std::forward<Token>(token));
    }

    template <offload_callable F>
    [[nodiscard]] auto async_try_submit(F&& task, const task_options& options = {}) const {
        return async_try_submit(std::forward<F>(task), options, boost::asio::use_awaitable);
    }

    /// This door as an executor, for `asio::post`.
    gate_executor gate() const noexcept { return {*door_, detail::caller::blocks}; }

    /// The queued tasks, in the order they would start. Slow: workers take no task while it looks.
    std::vector<task_info> queued_tasks() const { return detail::queued_tasks(*door_); }

    /// Cancels the queued tasks that satisfy `predicate`, and returns how many. The predicate runs under no
    /// lock. It is asked once for all the tasks that were given no options and have no waiter, since they are
    /// alike. Slow, as `queued_tasks`.
    template <std::predicate<const task_info&> Predicate>
    std::size_t remove_if(Predicate predicate) const {
        return detail::remove_tasks_if(*door_, std::ref(predicate));
    }

protected:
    explicit doors(detail::door& entrance) noexcept : door_(&entrance) {}
    doors(const doors&) = default;
    doors& operator=(const doors&) = default;
    ~doors() = default;

    detail::door& entrance() const noexcept { return *door_; }

private:
    template <class>
    friend struct detail::batch;

    template <class F>
    future<task_result_t<F>> submit_by(clock::time_point give_up, F&& task,
                                       const task_options& options) const {
        auto job = detail::make_job<task_result_t<F>>(std::forward<F>(task), options);
        detail::offer_job(*door_, *job, detail::caller::blocks, give_up);
        return detail::future_access::wrap<future<task_result_t<F>>>(std::move(job));
    }

    template <class F>
    using result_of = task_result_t<detail::untaken_t<F>>;

    template <class F>
    error_code offer(F&& task, const task_options* options, detail::caller who) const {
        return detail::offer_task(*door_, detail::plain_task_builder(std::forward<F>(task)), options, who);
    }

    template <class Completion, class F, class Token>
    auto offload(F&& task, const task_options& options, Token&& token) const {
        using completion = detail::completion_for<Completion, Token>;
        const auto initiate = [&] {
            return detail::launch<completion, Token>(
                detail::initiate_offload<completion, result_of<F>>(*door_), token,
                detail::untaken(std::forward<F>(task)), options);
        };
        detail::refuse_double_free<F, decltype(initiate())>();
        return initiate();
    }

    detail::door* door_;
};

} // namespace bellows
