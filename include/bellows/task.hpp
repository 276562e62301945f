#pragma once

#include <bellows/detail/config.hpp>
#include <bellows/task_options.hpp>

#include <memory>

namespace bellows {

namespace detail {
class queued_task;
struct task_access;
} // namespace detail

/// A task that `thread_pool::shutdown_now` handed back. It may be run anywhere, also after its pool is gone.
/// Destroying it unrun fails its waiter with `errc::shut_down`.
///
/// @par Thread safety
/// Distinct objects: safe. Shared objects: unsafe.
class BELLOWS_DECL task {
public:
    task() noexcept;
    task(task&& other) noexcept;
    task& operator=(task&& other) noexcept;
    ~task();

    /// Whether there is still something to run.
    explicit operator bool() const noexcept { return content_ != nullptr; }

    /// Its label and priority. Throws only `std::bad_alloc`.
    task_info info() const;

    /// Runs it on this thread, unless its waiter has cancelled it since, and leaves this object empty. A
    /// periodic job runs once and ends.
    ///
    /// @par Errors
    /// The task's exception goes to its waiter, or to the caller if it has none. `std::bad_function_call` if
    /// empty.
    void operator()();

private:
    friend struct detail::task_access;

    std::unique_ptr<detail::queued_task> content_;
};

} // namespace bellows
