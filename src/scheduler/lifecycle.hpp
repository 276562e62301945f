#pragma once

#include "scheduler/section.hpp"

#include <bellows/detail/scheduler/handlers.hpp>
#include <bellows/stats.hpp>

#include <functional>
#include <stop_token>

namespace bellows::detail {

/// Idleness, termination and destruction.
///
/// A pool is idle when every worker sleeps and nothing is queued. Workers notice that under the mutex as they
/// go to sleep, and any other thread that takes work away calls `reconsider`. A pool that is shut down or
/// joined, idle and without outstanding work tells its workers to exit, and the last to leave terminates it.
class pool_lifecycle {
public:
    class hold;
    class disposal;

    pool_lifecycle(scheduler& pool, std::function<void()> on_terminated)
        : pool_(pool), on_terminated_(std::move(on_terminated)) {}

    // From any thread that does not hold the scheduler's mutex. Only the first four may be called under it.

    // acquire, paired with advance_state(): whoever sees a state sees what led to it.
    pool_state state() const noexcept { return state_.load(std::memory_order_acquire); }
    bool stopped() const noexcept { return state() >= pool_state::stop; }
    std::stop_token stop_token() const noexcept { return stop_source_.get_token(); }

    /// Signalled when no further handler will run.
    std::stop_token handlers_end_token() const noexcept { return handlers_end_.get_token(); }

    void shut_down(const hold&) noexcept;
    void stop(const hold&) noexcept;
    void request_stop() noexcept { stop_source_.request_stop(); }

    /// Call after a change that may have left the pool idle, on a thread that is not going to sleep as a
    /// worker.
    void reconsider() noexcept;

    void join();
    void wait_idle();
    bool await_termination(clock::time_point deadline);
    void refuse_own_thread(const char* operation) const;

    /// Steps of the destructor, in order. One of the pool's own threads puts off the last until it exits.
    void begin_closing(const hold&) noexcept;
    void drain(const hold&) noexcept;
    void finish_closing() noexcept;
    void tear_down() noexcept;

    /// For the end of the section in which `settle` said so.
    void terminate() noexcept;

    // Under the scheduler's mutex.

    bool is_closing() const noexcept { return closing_; }

    /// Whether every worker is to exit, and none to start.
    bool is_exiting() const noexcept { return exiting_; }

    bool stand_ins_serve_io() const noexcept { return joining_ && !closing_; }

    /// Termination waits for each `hold` and each leaving worker.
    void add_hold() noexcept { ++holds_; }
    void drop_hold() noexcept { --holds_; }

    void wake_waiters() noexcept { changed_.notify_all(); }

    /// Tells `reconsider` whether anybody wants to know when the pool is idle.
    void publish() noexcept;

    /// Takes the next step towards termination, if it is due.
    void settle(section& locked) noexcept;

private:
    void advance_state(pool_state to) noexcept;
    bool workers_are_idle() const noexcept;
    bool is_idle() const noexcept;
    bool has_ended() const noexcept;
    bool is_drained() const noexcept;
    bool is_deserted() const noexcept;
    void wait_helping(const std::function<bool()>& done);

    // Read without the mutex, and seldom written.
    alignas(platform::cache_line) scheduler& pool_;
    platform::atomic<pool_state> state_{pool_state::running};
    platform::atomic<bool> observed_{false};
    std::stop_source stop_source_;
    std::stop_source handlers_end_;

    alignas(platform::cache_line) platform::atomic<std::size_t> disposals_{0};

    // Under the scheduler's mutex.
    alignas(platform::cache_line) bool joining_ = false;
    bool closing_ = false;
    bool exiting_ = false;
    std::size_t holds_ = 0;
    std::size_t idle_waiters_ = 0;
    const thread_role* closer_ = nullptr; ///< The destructor's thread, while it has its hold.
    const thread_role* tidier_ = nullptr;
    platform::condition_variable changed_;
    const std::function<void()> on_terminated_;
};

/// Keeps the pool from terminating, while its holder puts things in order. No task may be run or destroyed
/// meanwhile, except by the destructor, since that might destroy the pool, which would wait for the hold.
class pool_lifecycle::hold {
public:
    explicit hold(scheduler& pool) noexcept;
    hold(const hold&) = delete;
    hold& operator=(const hold&) = delete;
    ~hold();

private:
    scheduler& pool_;
};

/// Keeps the pool from being reported idle while a task that left the queue unrun is being disposed of. The
/// caller keeps the core alive.
class pool_lifecycle::disposal {
public:
    explicit disposal(scheduler& pool) noexcept;
    disposal(const disposal&) = delete;
    disposal& operator=(const disposal&) = delete;
    ~disposal();

    /// For a capture's destructor that waits for the pool, which would otherwise wait for itself.
    static void end_all_on_this_thread(const pool_lifecycle& life) noexcept;

private:
    static disposal*& innermost() noexcept { return platform::per_thread<disposal*>(); }
    void end() noexcept;

    pool_lifecycle& life_;
    disposal* outer_;
    bool ended_ = false;
};

} // namespace bellows::detail
