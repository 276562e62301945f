#pragma once

#include <bellows/detail/convenience/core_access.hpp>
#include <bellows/detail/convenience/spawn_job.hpp>
#include <bellows/doors.hpp>
#include <bellows/thread_pool.hpp>

#include <memory>
#include <utility>

namespace bellows {

/// A named share of a pool's threads, with its own running cap, capacity, policy, deadlines and stats. Its
/// backlog holds no thread, and its tasks do not count against the pool's capacity.
///
/// Copies refer to the same lane, and accepted tasks run even if every copy is destroyed. A lane closes with
/// its pool and may outlive it; it then refuses with `errc::shut_down`.
///
/// @par Thread safety
/// Distinct objects: safe. Shared objects: safe, but for assignment.
class lane : public doors {
public:
    // No move operations, so that no lane is ever empty.
    lane(const lane&) = default;
    lane& operator=(const lane&) = default;

    /// Admits a whole coroutine as a task. It runs on a strand of the pool, and holds one of the lane's
    /// running slots until it finishes, but no thread while it is suspended. As with any coroutine, the
    /// contexts of its I/O objects must outlive it. One that the pool stops under is destroyed with the pool,
    /// after its waiter has gone on.
    ///
    /// @par Completion signature, errors
    /// As `async_submit`. If the pool stops or is destroyed under the coroutine, `errc::interrupted`.
    /// @par Cancellation
    /// As `async_submit`. A stop request or time-out reaches the coroutine as terminal cancellation.
    template <class T, detail::completion_token Token>
    auto async_spawn(boost::asio::awaitable<T> coroutine, const task_options& options, Token&& token) const {
        using completion = detail::completion_for<detail::throwing_completion<T>, Token>;
        return detail::launch<completion, Token>(detail::initiate_spawn<completion, T>(state_, executor_),
                                                 token, std::move(coroutine), options);
    }

    template <class T, detail::completion_token Token>
    auto async_spawn(boost::asio::awaitable<T> coroutine, Token&& token) const {
        return async_spawn(std::move(coroutine), {}, std::forward<Token>(token));
    }

    template <class T>
    [[nodiscard]] auto async_spawn(boost::asio::awaitable<T> coroutine,
                                   const task_options& options = {}) const {
        return async_spawn(std::move(coroutine), options, boost::asio::use_awaitable);
    }

    /// A snapshot. Throws only `std::bad_alloc`.
    lane_stats stats() const { return detail::stats_of_lane(*state_); }

private:
    friend class thread_pool;

    lane(std::shared_ptr<detail::door> state, const thread_pool::executor_type& executor) noexcept
        : doors(*state), state_(std::move(state)), executor_(executor) {}

    std::shared_ptr<detail::door> state_;
    thread_pool::executor_type executor_;
};

inline lane thread_pool::make_lane(lane_options settings) {
    return {detail::make_lane(core(), std::move(settings)), get_executor()};
}

} // namespace bellows
