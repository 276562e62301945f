#pragma once

// What tests of asynchronous operations have in common. They keep to few handler and body types, since each
// new one instantiates an operation again.

#include "support/busy_pool.hpp"

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/io_context.hpp>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <exception>
#include <functional>
#include <source_location>
#include <stdexcept>
#include <thread>
#include <utility>

namespace bellows::test {

namespace asio = boost::asio;

using body = std::function<int()>;

/// A deadline that a test expects to pass.
inline constexpr std::chrono::milliseconds short_time{20};

struct body_error : std::runtime_error {
    body_error() : runtime_error("thrown by a test") {}
};

inline body throwing() {
    return []() -> int { throw body_error(); };
}

/// Ignores its stop token, and returns 1 when `held` opens.
inline body held_on(latch& held) { return returning(1, held.holder()); }

/// The code of a `system_error`; empty for no exception or any other.
error_code code_of(const std::exception_ptr& failure);

template <class Exception>
bool holds(const std::exception_ptr& failure) {
    try {
        if (failure) std::rethrow_exception(failure);
    } catch (const Exception&) {
        return true;
    } catch (...) {
        return false;
    }
    return false;
}

/// What an operation completed with. Declare it before the contexts that may hold its handler.
class outcome {
public:
    class handler {
    public:
        using executor_type = asio::any_io_executor;
        using cancellation_slot_type = asio::cancellation_slot;

        handler(outcome& record, executor_type executor) : record_(&record), executor_(std::move(executor)) {}

        executor_type get_executor() const noexcept { return executor_; }
        cancellation_slot_type get_cancellation_slot() const noexcept { return record_->signal.slot(); }
        void operator()(std::exception_ptr thrown, int result) const {
            record_->set(std::move(thrown), result);
        }

    private:
        outcome* record_;
        executor_type executor_;
    };

    handler on(asio::any_io_executor executor) { return {*this, std::move(executor)}; }
    handler on(asio::io_context& io) { return on(io.get_executor()); }

    /// A handler with no executor of its own.
    auto callback() {
        return [this](std::exception_ptr thrown, int result) { set(std::move(thrown), result); };
    }

    bool done() const { return calls > 0; }
    error_code error() const { return code_of(failure); }

    asio::cancellation_signal signal;
    std::atomic<int> calls{0};
    std::exception_ptr failure;
    int value = 0;
    std::thread::id thread;

private:
    void set(std::exception_ptr thrown, int result) {
        failure = std::move(thrown);
        value = result;
        thread = std::this_thread::get_id();
        ++calls;
    }
};

/// Runs `io` on this thread until it is out of work.
void run(asio::io_context& io, std::source_location where = std::source_location::current());

/// Runs `io` on this thread until `result` is there.
void run_until(asio::io_context& io, const outcome& result,
               std::source_location where = std::source_location::current());

/// Runs `io` and a coroutine on this thread, where it may use the test macros, and passes on what it throws.
void run(asio::io_context& io, const std::function<asio::awaitable<void>()>& coroutine,
         std::source_location where = std::source_location::current());

/// `co_spawn`, compiled once.
void spawn(asio::awaitable<int> coroutine, const outcome::handler& handler);

/// Suspends on a timer of the coroutine's own executor.
asio::awaitable<void> sleep(std::chrono::nanoseconds time);

/// One thread and room for `capacity` tasks.
inline options one_thread(std::size_t capacity, saturation_policy policy = abort_policy{}) {
    return one_thread({.capacity = capacity, .on_saturation = std::move(policy)});
}

/// Holds the worker of a `one_thread` pool and fills its queue.
void saturate(thread_pool& pool, latch& held);

} // namespace bellows::test
