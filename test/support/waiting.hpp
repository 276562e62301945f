#pragma once

// How tests wait: on latches and conditions, with a time-out that only a failure reaches.

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <source_location>
#include <thread>

namespace bellows::test {

inline constexpr std::chrono::seconds failure_timeout{30};

/// Ends the process, since a hung pool would also hang the destructors that an exception runs.
[[noreturn]] inline void hung(const std::source_location& where) {
    static_cast<void>(std::fprintf(stderr, "%s:%u: gave up waiting\n", where.file_name(), where.line()));
    std::abort();
}

/// Waits for a state that nothing announces, such as a count in the stats.
template <class Predicate>
void await(Predicate holds, std::source_location where = std::source_location::current()) {
    const auto deadline = std::chrono::steady_clock::now() + failure_timeout;
    while (!holds()) {
        if (std::chrono::steady_clock::now() > deadline) hung(where);
        std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
}

/// Holds threads until the test opens it. Declare it before the pool whose workers it holds.
class latch {
public:
    /// Says that this thread has come, without holding it.
    void arrive() {
        const std::lock_guard lock(mutex_);
        ++arrivals_;
        changed_.notify_all();
    }

    void arrive_and_wait(std::source_location where = std::source_location::current()) {
        arrive();
        wait_for([this] { return open_; }, where);
    }

    void await_arrivals(std::size_t count, std::source_location where = std::source_location::current()) {
        wait_for([&] { return arrivals_ >= count; }, where);
    }

    std::size_t arrivals() {
        const std::lock_guard lock(mutex_);
        return arrivals_;
    }

    void open() {
        const std::lock_guard lock(mutex_);
        open_ = true;
        changed_.notify_all();
    }

    /// A task or handler that waits here.
    auto holder() {
        return [this] { arrive_and_wait(); };
    }

private:
    template <class Predicate>
    void wait_for(Predicate holds, const std::source_location& where) {
        std::unique_lock lock(mutex_);
        if (!changed_.wait_for(lock, failure_timeout, holds)) hung(where);
    }

    std::mutex mutex_;
    std::condition_variable changed_;
    std::size_t arrivals_ = 0;
    bool open_ = false;
};

} // namespace bellows::test
