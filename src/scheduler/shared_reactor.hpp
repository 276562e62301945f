#pragma once

#include "platform/scope_exit.hpp"
#include "platform/waiting.hpp"
#include "scheduler/fault_handler.hpp"

#include <bellows/detail/scheduler/reactor.hpp>

#include <memory>
#include <utility>

namespace bellows::detail {

/// Shares the reactor between any number of pollers or one sleeper. A poller beside the sleeper could take
/// the reactor's turn at the kernel and leave nobody there.
class shared_reactor {
public:
    shared_reactor(std::unique_ptr<reactor> source, const fault_handler& faults) noexcept
        : reactor_(std::move(source)), faults_(faults) {}

    reactor& get() const noexcept { return *reactor_; }

    /// Completes a batch of ready operations, unless there is a sleeper to do so. Says whether there were
    /// any.
    bool poll(clock::time_point now) {
        // acquire and release, paired with those in sleep_in() and vacate(): polls and sleeps do not overlap.
        const bool barred = (users_.fetch_add(1, std::memory_order_acquire) & sleeper_bit) != 0;
        const scope_exit leave([this] { users_.fetch_sub(1, std::memory_order_release); });
        if (barred) return false;

        note_served(now);
        unsigned completed = 0;
        faults_.guard([&] {
            while (completed < batch && reactor_->poll()) ++completed;
        });
        return completed > 0;
    }

    /// Sleeps until an operation completes or `interrupt` is called. Only one thread may be here, and it must
    /// `vacate` afterwards. It gives up waiting for pollers to leave once `wanted_elsewhere()`.
    template <class Predicate>
    void sleep_in(Predicate wanted_elsewhere) {
        users_.fetch_or(sleeper_bit, std::memory_order_relaxed);
        bool alone = false;
        platform::spin_until([&] {
            return (alone = users_.load(std::memory_order_acquire) == sleeper_bit) || wanted_elsewhere();
        });
        if (alone) faults_.guard([this] { reactor_->wait(); });
    }

    /// These two only under the scheduler's mutex, which keeps an interruption inside one sleep.
    void interrupt() noexcept {
        interrupted_ = true;
        reactor_->interrupt();
    }

    void vacate(clock::time_point now) noexcept {
        // A poller that the sleeper gave up waiting for may still be inside. Resuming only clears a flag
        // under the reactor's lock, and waiting for that poller here would hold up the whole pool.
        if (std::exchange(interrupted_, false)) reactor_->resume();
        note_served(now);
        users_.fetch_and(~sleeper_bit, std::memory_order_release);
    }

    clock::time_point last_served() const noexcept {
        return clock::time_point(clock::duration(last_served_.load(std::memory_order_relaxed)));
    }

private:
    static constexpr unsigned sleeper_bit = 1U << 31;

    /// What a poll queues wakes nobody until it ends, so it must end.
    static constexpr unsigned batch = 64;

    void note_served(clock::time_point now) noexcept {
        last_served_.store(now.time_since_epoch().count(), std::memory_order_relaxed);
    }

    std::unique_ptr<reactor> reactor_;
    const fault_handler& faults_;
    bool interrupted_ = false;
    alignas(platform::cache_line) platform::atomic<unsigned> users_{0};
    platform::atomic<clock::rep> last_served_{0};
};

} // namespace bellows::detail
