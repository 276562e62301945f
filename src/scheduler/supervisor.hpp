#pragma once

#include "platform/waiting.hpp"
#include "scheduler/timer_queue.hpp"

#include <functional>
#include <memory>
#include <optional>

namespace bellows::detail {

/// A timer that calls a member function.
template <class Owner, void (Owner::*Action)() noexcept>
class chore final : public timer {
public:
    explicit chore(Owner& owner) noexcept : owner_(owner) {}
    void fire() noexcept override { (owner_.*Action)(); }

private:
    Owner& owner_;
};

/// The one thread of a pool that runs no task, so that deadlines hold with every worker stuck. It starts on
/// first need, and is woken only by a timer that is due: arming moves its alarm without waking it.
class supervisor {
public:
    /// Starts a thread that calls the given function.
    using launcher = std::function<std::unique_ptr<platform::thread>(std::function<void()>)>;

    // acquire, paired with start(): the alarm exists.
    bool started() const noexcept { return started_.load(std::memory_order_acquire); }

    /// Does nothing the second time, or after `stop`. Throws what starting a thread throws.
    void start(const launcher& launch);

    /// Arms `entry` or moves it.
    void arm(timer& entry, clock::time_point due) noexcept;

    /// Returns false if it was not armed, which includes being about to fire.
    bool disarm(timer& entry) noexcept;

    /// Disarming leaves the alarm alone, which is cheaper. This spares an idle pool the needless ring.
    void settle() noexcept;

    /// No timer fires after the current one.
    void stop() noexcept;

    /// After `stop`, the thread to join, the first time it is asked for.
    std::unique_ptr<platform::thread> take_thread() noexcept;

private:
    void run() noexcept;
    void set_alarm(clock::time_point when) noexcept;

    platform::atomic<bool> started_{false};

    platform::mutex thread_mutex_; ///< Held while the thread starts, which must not hold up the timers.
    std::unique_ptr<platform::thread> thread_;

    alignas(platform::cache_line) platform::mutex mutex_;
    timer_queue timers_;
    std::optional<platform::alarm> alarm_;
    clock::time_point alarm_time_ = never;
    bool sleeping_ = false;
    bool stopped_ = false;
};

} // namespace bellows::detail
