#pragma once

#include "platform/scope_exit.hpp"
#include "platform/waiting.hpp"
#include "scheduler/fault_handler.hpp"
#include "scheduler/rules.hpp"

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

    /// Whether the pool's execution context has been handed out. Until then nobody need serve the reactor.
    bool is_used() const noexcept { return used_.load(std::memory_order_relaxed); }
    void mark_used() noexcept { used_.store(true, std::memory_order_relaxed); }

    /// A thread's turn at polling. There is none while a sleeper serves the reactor.
    class turn {
    public:
        // acquire and release, paired with those in sleep_in() and vacate(): polls and sleeps do not overlap.
        turn(shared_reactor& shared, handler_order order) noexcept
            : users_(&shared.users_),
              granted_((users_->fetch_add(1, std::memory_order_acquire) & barred_by(order)) == 0) {}
        turn(const turn&) = delete;
        turn& operator=(const turn&) = delete;
        ~turn() { end(); }

        explicit operator bool() const noexcept { return granted_; }

        /// The turn may end inside a poll, once that has reached the operation's handler.
        void end() noexcept {
            if (users_) std::exchange(users_, nullptr)->fetch_sub(1, std::memory_order_release);
        }

    private:
        platform::atomic<unsigned>* users_;
        bool granted_;
    };

    /// Completes one ready operation, and says whether there was one.
    bool poll_one(const turn& own, clock::time_point now) {
        if (!own) return false;
        note_served(now);
        bool completed = true;
        faults_.guard([&] { completed = reactor_->poll(); });
        return completed;
    }

    /// The same for a batch. What it queues wakes nobody until it ends, so it must end.
    bool poll_batch(handler_order order, clock::time_point now) {
        constexpr unsigned batch = 64;
        const turn own(*this, order);
        unsigned completed = 0;
        while (completed < batch && poll_one(own, now)) ++completed;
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

    /// Asio's own mutex orders this against what a poll left in its queue.
    bool has_sleeper() const noexcept { return (users_.load(std::memory_order_relaxed) & sleeper_bit) != 0; }

    clock::time_point last_served() const noexcept {
        return clock::time_point(clock::duration(last_served_.load(std::memory_order_relaxed)));
    }

private:
    static constexpr unsigned sleeper_bit = 1U << 31;

    /// A worker and the supervisor polling at once could reorder completions.
    static unsigned barred_by(handler_order order) noexcept {
        return order == handler_order::any ? sleeper_bit : ~0U;
    }

    void note_served(clock::time_point now) noexcept {
        last_served_.store(now.time_since_epoch().count(), std::memory_order_relaxed);
    }

    std::unique_ptr<reactor> reactor_;
    const fault_handler& faults_;
    platform::atomic<bool> used_{false};
    alignas(platform::cache_line) platform::atomic<unsigned> users_{0};
    platform::atomic<clock::rep> last_served_{0};
    bool interrupted_ = false;
};

} // namespace bellows::detail
