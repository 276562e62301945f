#pragma once

// Pools in a known state, for tests of what happens to the next task.

#include "support/observing.hpp"
#include "support/waiting.hpp"

#include <bellows/this_task.hpp>
#include <bellows/thread_pool.hpp>

#include <cstddef>
#include <functional>
#include <utility>

namespace bellows::test {

/// A fixture, so that these outlive the pool that a test declares.
struct witnesses {
    journal events;
    latch held;
};

/// Offers `count` tasks that wait at `held`, and returns when all of them are running.
inline void occupy(const doors& entrance, latch& held, std::size_t count = 1) {
    const std::size_t before = held.arrivals();
    for (std::size_t i = 0; i < count; ++i) entrance.execute(held.holder());
    held.await_arrivals(before + count);
}

inline void await_threads(const thread_pool& pool, std::size_t count,
                          std::source_location where = std::source_location::current()) {
    await([&] { return pool.stats().threads == count; }, where);
}

/// A task that arrives at `started`, and then runs until it is asked to stop.
inline std::function<void()> until_stopped(latch& started) {
    return [&started] {
        started.arrive();
        if (this_task::sleep_for(failure_timeout)) hung(std::source_location::current());
    };
}

/// A call of `get` that keeps the future until the exception has been read. ThreadSanitizer cannot see the
/// count inside `exception_ptr`, and reports a race if a worker is the one to free the exception.
template <class T>
std::function<void()> reading(const future<T>& result) {
    return [&result] { result.get(); };
}

inline options one_thread(options settings) {
    settings.core_threads = settings.max_threads = 1;
    return settings;
}

/// A pool of one thread, which is running a task that ignores stop requests and ends at `release`.
class busy_pool : private latch, public thread_pool {
public:
    explicit busy_pool(options settings = {}) : thread_pool(one_thread(std::move(settings))) {
        occupy(*this, *this);
    }

    ~busy_pool() { release(); }

    void release() { open(); }

    void release_and_drain() {
        release();
        wait_idle();
    }
};

/// Whether every task offered so far has been counted under exactly one outcome.
inline boost::test_tools::predicate_result is_balanced(const task_stats& stats) {
    boost::test_tools::predicate_result balanced(stats.submitted == stats.outcomes());
    balanced.message() << stats.submitted << " submitted, " << stats.outcomes() << " ended";
    return balanced;
}

} // namespace bellows::test
