#pragma once

#include <bellows/detail/convenience/completion_order.hpp>
#include <bellows/doors.hpp>
#include <bellows/future.hpp>

#include <cstddef>
#include <exception>
#include <optional>
#include <ranges>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

namespace bellows {

/// Gives futures back in the order in which their tasks end. Destroying it leaves the tasks alone.
///
/// @par Thread safety
/// Every member but the destructor may be called from any thread at the same time.
template <class T>
class completion_queue {
public:
    /// Throws `std::logic_error` if `result` is not valid.
    void add(future<T> result) { order_.add(detail::future_access::job_of(result)); }

    /// Waits for the next task to end. A worker runs those that are still queued on its own pool.
    ///
    /// @par Errors
    /// `std::logic_error` if every future has been taken.
    future<T> take() {
        std::optional<future<T>> next = poll(forever);
        if (!next) throw std::logic_error("bellows: take() on a completion_queue that holds no future");
        return std::move(*next);
    }

    /// Waits for at most `limit`.
    std::optional<future<T>> poll(duration limit = {}) {
        const detail::job_ptr<> next = order_.take(detail::after(clock::now(), limit));
        if (!next) return std::nullopt;
        return detail::future_access::wrap<future<T>>(boost::static_pointer_cast<detail::value_job<T>>(next));
    }

    /// How many futures have been added and not taken.
    std::size_t size() const noexcept { return order_.size(); }

    /// Cancels each of those.
    void cancel_all() { order_.cancel_all(); }

private:
    detail::completion_order order_;
};

namespace detail {

/// Elements are moved from a container that was passed as an rvalue, and copied otherwise.
template <class Range>
using element_t =
    std::conditional_t<std::is_lvalue_reference_v<Range> || std::ranges::view<std::remove_cvref_t<Range>>,
                       std::ranges::range_reference_t<Range>, std::ranges::range_rvalue_reference_t<Range>>;

/// The futures of one bulk call. However the call ends, no task of it is left queued or running, since the
/// tasks may refer to the caller's variables.
template <class T>
struct batch {
    batch() = default;
    batch(const batch&) = delete;
    batch& operator=(const batch&) = delete;
    ~batch() { end_all(); }

    template <class Range>
    void submit_all(const doors& pool, Range&& tasks, const task_options& options,
                    clock::time_point deadline) {
        for (auto&& each : tasks) {
            // A slot first: once the task is accepted, keeping its future must not fail.
            futures.emplace_back();
            futures.back() = pool.submit_by(deadline, static_cast<element_t<Range>>(each), options);
        }
    }

    void end_all() {
        std::erase_if(futures, [](const future<T>& each) { return !each.valid(); });
        cancel_jobs([this](auto action) {
            for (const future<T>& each : futures) action(future_access::job_of(each));
        });
        for (const future<T>& each : futures) each.wait();
    }

    std::vector<future<T>> futures;
};

} // namespace detail

template <class Range>
concept task_range = std::ranges::input_range<Range> && task_callable<detail::element_t<Range>>;

template <task_range Range>
using range_result_t = task_result_t<detail::element_t<Range>>;

/// Submits every task to a pool or lane, and returns their futures, in the same order and all ready. Tasks
/// unfinished after `limit` are cancelled, which waits for running bodies as `options.on_timeout` says.
///
/// @par Errors
/// As `submit`; the tasks already submitted are then cancelled. A task's own failure stays in its future.
/// @par Thread safety
/// May be called from any thread. A worker with no `limit` runs tasks that are still queued.
template <task_range Range>
std::vector<future<range_result_t<Range>>>
invoke_all(const doors& pool, Range&& tasks, duration limit = forever, const task_options& options = {}) {
    const clock::time_point deadline = detail::after(clock::now(), limit);
    detail::batch<range_result_t<Range>> batch;
    batch.submit_all(pool, std::forward<Range>(tasks), options, deadline);
    for (const auto& each : batch.futures)
        if (!detail::future_access::job_of(each).wait_until(deadline)) break;
    batch.end_all();
    return std::exchange(batch.futures, {});
}

/// Submits every task, returns the value of the first to succeed, and cancels the rest as `invoke_all` does.
///
/// @par Errors
/// `std::invalid_argument` if there are no tasks; the last failure if none succeeds;
/// `boost::system::system_error` with `errc::timed_out` after `limit`; and as `submit`.
/// @par Thread safety
/// As `invoke_all`.
template <task_range Range>
range_result_t<Range> invoke_any(const doors& pool, Range&& tasks, duration limit = forever,
                                 const task_options& options = {}) {
    using result = range_result_t<Range>;
    const clock::time_point deadline = detail::after(clock::now(), limit);
    detail::batch<result> batch;
    batch.submit_all(pool, std::forward<Range>(tasks), options, deadline);
    if (batch.futures.empty()) throw std::invalid_argument("bellows: invoke_any needs at least one task");

    detail::completion_order order;
    for (const auto& each : batch.futures) order.add(detail::future_access::job_of(each));
    for (;;) {
        const auto next = boost::static_pointer_cast<detail::value_job<result>>(order.take(deadline));
        if (!next || (next->error() == errc::cancelled && order.size() == 0 && clock::now() >= deadline))
            throw boost::system::system_error(errc::timed_out, "bellows: invoke_any");
        if (!next->failure() || order.size() == 0)
            return detail::future_access::wrap<future<result>>(next).get();
    }
}

} // namespace bellows
