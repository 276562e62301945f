#pragma once

#include <bellows/thread_pool.hpp>

#include <coroutine>
#include <memory>

namespace bellows {

/// The awaiter that `resume_on` returns.
class [[nodiscard]] resume_on_awaiter {
public:
    explicit resume_on_awaiter(const thread_pool::executor_type& executor) noexcept : executor_(executor) {}

    bool await_ready() const noexcept { return false; }

    void await_suspend(std::coroutine_handle<> coroutine) const {
        executor_.post([coroutine] { coroutine.resume(); }, std::allocator<void>());
    }

    void await_resume() const noexcept {}

private:
    thread_pool::executor_type executor_;
};

/// `co_await resume_on(pool)` continues the coroutine on a worker, in any coroutine type that accepts
/// ordinary awaiters. `asio::awaitable` does not, and should use `async_submit`.
///
/// The rest of the coroutine is a handler: it is never refused, cannot be cancelled, and does not run if the
/// pool has stopped. Awaiting throws only `std::bad_alloc`. Thread-safe.
inline resume_on_awaiter resume_on(thread_pool& pool) noexcept {
    return resume_on_awaiter(pool.get_executor());
}

} // namespace bellows
