#pragma once

#include <bellows/detail/admission/callable_job.hpp>
#include <bellows/detail/asio/offload.hpp>
#include <bellows/detail/convenience/core_access.hpp>
#include <bellows/detail/scheduler/errand.hpp>

#include <boost/asio/use_awaitable.hpp>

#include <concepts>
#include <coroutine>
#include <cstdint>
#include <exception>
#include <stdexcept>
#include <stop_token>
#include <type_traits>
#include <utility>

namespace bellows {

namespace detail {

/// A container claims to be copyable whatever it holds, so look inside.
template <class T>
constexpr bool really_copyable() noexcept {
    if constexpr (requires { typename T::value_type; })
        if constexpr (!std::is_same_v<typename T::value_type, T> && std::is_object_v<typename T::value_type>)
            if (!really_copyable<typename T::value_type>()) return false;
    return std::is_copy_constructible_v<T>;
}

/// Leaves the value for the next reader if it can be copied.
struct share_value {
    static std::exception_ptr failure(job& task) noexcept { return task.failure(); }
    template <class T>
    static T from(value_job<T>& task) {
        if constexpr (really_copyable<T>())
            if (task.value) return *task.value;
        return consume_value::from(task);
    }
};

/// Resumes a coroutine when a job is ready.
class job_awaiter : private listener, private errand {
public:
    explicit job_awaiter(job& task) noexcept : job_(task) {}

    bool await_ready() const noexcept { return job_.ready(); }

    bool await_suspend(std::coroutine_handle<> coroutine) noexcept {
        coroutine_ = coroutine;
        return job_.add_listener(*this);
    }

private:
    void on_ready() noexcept override {
        if (!run_after_this_task(*this) && !post_errand_to_own_pool(*this)) run_errand();
    }

    void run_errand() override { coroutine_.resume(); }

    job& job_;
    std::coroutine_handle<> coroutine_;
};

struct future_access;

} // namespace detail

/// The outcome of a task, now or later. Dropping a future neither waits for the task nor cancels it, and a
/// future may outlive its pool.
///
/// @par Errors
/// Every member but `valid` throws `std::logic_error` on a future that is not valid.
/// @par Thread safety
/// Distinct objects: safe. Shared objects: the const members are safe, unless they move the value out.
template <class T>
class future {
public:
    future() = default;
    future(future&&) noexcept = default;
    future& operator=(future&&) noexcept = default;

    /// Whether it refers to a task. A default-constructed or moved-from future does not.
    bool valid() const noexcept { return job_ != nullptr; }

    /// Whether the task has ended, in any way.
    bool ready() const { return task().ready(); }

    /// Why the task has no result; empty until it is ready, and if its body returned or threw.
    error_code error() const { return ready() ? task().error() : error_code(); }

    /// Waits for the task. A worker of the same pool runs it itself if it is still queued.
    void wait() const { task().wait_until(detail::never); }

    /// The same, but gives up when `stop` is signalled. Returns `ready()`.
    bool wait(const std::stop_token& stop) const { return task().wait_until(detail::never, stop); }

    /// Waits for at most `limit`. Returns `ready()`.
    bool wait_for(duration limit) const { return task().wait_until(detail::after(clock::now(), limit)); }

    template <class Clock, class Duration>
    bool wait_until(std::chrono::time_point<Clock, Duration> deadline) const {
        return wait_for(detail::time_until(deadline));
    }

    /// Waits as `wait` does, then returns a copy of the value. A value that cannot be copied is moved out.
    ///
    /// @par Errors
    /// What the task threw; `rejected_execution` if it never ran; `boost::system::system_error` if it timed
    /// out or was interrupted; `std::logic_error` if the value was already moved out.
    T get() const& { return read<detail::share_value>(); }

    /// The same, but always moves the value or exception out, and leaves the future not valid.
    T get() && { return future(std::move(*this)).template read<detail::consume_value>(); }

    /// A task that has not started ends at once with `errc::cancelled`, freeing its place and its captures. A
    /// running one is asked to stop, and ends with `errc::interrupted` when its body returns. Returns false
    /// if the task had ended or been asked before.
    bool cancel() const { return task().cancel(); }

    /// Cancels only a task that has not started.
    bool cancel_if_not_started() const { return task().cancel_if_not_started(); }

    /// Waits asynchronously, then gives what `get` would.
    ///
    /// @par Completion signature
    /// `void(std::exception_ptr, T)`, on the token's executor and never from inside this call.
    /// @par Cancellation
    /// Terminal, partial and total. The wait ends with `asio::error::operation_aborted`; the task goes on.
    template <class Token = boost::asio::use_awaitable_t<>>
    auto async_get(Token&& token = {}) const {
        using completion = detail::completion_for<detail::throwing_completion<T, detail::share_value>, Token>;
        return detail::launch<completion, Token>(initiate_get<completion>{}, token,
                                                 detail::job_ptr<>(&task()));
    }

    /// For coroutine types that accept ordinary awaiters; `asio::awaitable` needs `async_get`. The coroutine
    /// resumes on a worker of the pool, or on the thread that cancelled the task or stopped the pool. It must
    /// not be destroyed while it waits. On g++ 12, name the future first: see `take`.
    auto operator co_await() const& { return awaiter<detail::share_value>(task()); }
    auto operator co_await() && { return awaiter<detail::consume_value>(future(std::move(*this)).task()); }

protected:
    explicit future(detail::job_ptr<detail::value_job<T>> task) noexcept : job_(std::move(task)) {}

    detail::value_job<T>& task() const {
        if (!job_) throw std::logic_error("bellows: the future is not valid: it is empty or was moved from");
        return *job_;
    }

private:
    friend struct detail::future_access;

    template <class Completion>
    struct initiate_get : detail::initiation {
        template <class Handler>
        void operator()(Handler&& handler, detail::job_ptr<> task) const {
            detail::start_operation<Completion>(std::forward<Handler>(handler), std::move(task),
                                                detail::relation::observes);
        }
    };

    template <class Read>
    class awaiter final : public detail::job_awaiter {
    public:
        explicit awaiter(detail::value_job<T>& task) noexcept : job_awaiter(task), held_(&task) {}
        T await_resume() { return future::value_of<Read>(*held_); }

    private:
        detail::job_ptr<detail::value_job<T>> held_;
    };

    template <class Read>
    static T value_of(detail::value_job<T>& ready) {
        if (const std::exception_ptr failure = Read::failure(ready)) std::rethrow_exception(failure);
        if constexpr (!std::is_void_v<T>) return Read::from(ready);
    }

    template <class Read>
    T read() const {
        wait();
        return value_of<Read>(task());
    }

    detail::job_ptr<detail::value_job<T>> job_;
};

/// The handle of a periodic job. It becomes ready only when the job is cancelled, is ended by a shutdown, or
/// throws under `periodic_error::stop`. Errors and thread safety are those of `future`.
class periodic_job : public future<void> {
public:
    periodic_job() = default;

    /// How many runs have finished.
    std::uint64_t runs() const { return detail::runs_of(task()); }

    /// How many ticks were skipped because the job was late or the pool saturated.
    std::uint64_t missed() const { return detail::missed_ticks_of(task()); }

private:
    friend struct detail::future_access;
    using future::future;
};

namespace detail {

struct future_access {
    template <class Future, class Job>
    static Future wrap(job_ptr<Job> task) noexcept {
        return Future(std::move(task));
    }

    template <class T>
    static value_job<T>& job_of(const future<T>& handle) {
        return handle.task();
    }
};

} // namespace detail
} // namespace bellows
