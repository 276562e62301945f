#pragma once

#include "platform/waiting.hpp"
#include "scheduler/fault_handler.hpp"
#include "scheduler/rules.hpp"

#include <bellows/detail/scheduler/reactor.hpp>

#include <memory>
#include <utility>
#include <vector>

namespace bellows::detail {

/// Shares the reactor between any number of pollers or one sleeper. A poller beside the sleeper could take
/// the reactor's turn at the kernel and leave nobody there.
///
/// Pollers count themselves in stripes, so that they write no common cache line. A poller counts itself and
/// then looks for a sleeper; the sleeper announces itself and then looks at the counts. All four steps are
/// seq_cst, or each could miss the other.
class shared_reactor {
public:
    shared_reactor(std::unique_ptr<reactor> source, const fault_handler& faults, std::size_t stripes)
        : reactor_(std::move(source)), faults_(faults), stripes_(stripes) {}

    reactor& get() const noexcept { return *reactor_; }

    /// Whether the pool's execution context has been handed out. Until then nobody need serve the reactor.
    bool is_used() const noexcept { return used_.load(std::memory_order_relaxed); }
    void mark_used() noexcept { used_.store(true, std::memory_order_relaxed); }

    /// A thread's turn at polling. There is none while a sleeper serves the reactor.
    class turn {
    public:
        /// To keep completions in order, pollers share one stripe and take it in turns.
        turn(shared_reactor& shared, handler_order order, std::size_t stripe) noexcept
            : pollers_(&shared.stripes_[order == handler_order::any ? stripe : 0].pollers) {
            const bool is_first = pollers_->fetch_add(1, std::memory_order_seq_cst) == 0;
            granted_ = (is_first || order == handler_order::any) &&
                       !shared.has_sleeper_.load(std::memory_order_seq_cst);
        }

        turn(const turn&) = delete;
        turn& operator=(const turn&) = delete;
        ~turn() { end(); }

        explicit operator bool() const noexcept { return granted_; }

        /// The turn may end inside a poll, once that has reached the operation's handler.
        void end() noexcept {
            // release, paired with sleep_in(): the poll is over before the sleep begins.
            if (pollers_) std::exchange(pollers_, nullptr)->fetch_sub(1, std::memory_order_release);
        }

    private:
        platform::atomic<unsigned>* pollers_;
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
    bool poll_batch(handler_order order, std::size_t stripe, clock::time_point now) {
        constexpr unsigned batch = 64;
        const turn own(*this, order, stripe);
        unsigned completed = 0;
        while (completed < batch && poll_one(own, now)) ++completed;
        return completed > 0;
    }

    /// Sleeps until an operation completes or `interrupt` is called. Only one thread may be here, and it must
    /// `vacate` afterwards. It gives up waiting for pollers to leave once `wanted_elsewhere()`.
    template <class Predicate>
    void sleep_in(Predicate wanted_elsewhere) {
        has_sleeper_.store(true, std::memory_order_seq_cst);
        for (const poller_stripe& each : stripes_) {
            bool is_clear = false;
            platform::spin_until([&] {
                return (is_clear = each.pollers.load(std::memory_order_seq_cst) == 0) || wanted_elsewhere();
            });
            if (!is_clear) return;
        }
        faults_.guard([this] { reactor_->wait(); });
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
        // release, paired with a turn: the sleep is over before the next poll begins.
        has_sleeper_.store(false, std::memory_order_release);
    }

    /// Asio's own mutex orders this against what a poll left in its queue.
    bool has_sleeper() const noexcept { return has_sleeper_.load(std::memory_order_relaxed); }

    /// It may be early by a tenth of a millisecond.
    clock::time_point last_served() const noexcept {
        return clock::time_point(clock::duration(last_served_.load(std::memory_order_relaxed)));
    }

private:
    struct alignas(platform::cache_line) poller_stripe {
        platform::atomic<unsigned> pollers{0};
    };

    void note_served(clock::time_point now) noexcept {
        // Seldom, since every poller reads this line.
        constexpr std::chrono::microseconds precision{100};
        if (now - last_served() > precision)
            last_served_.store(now.time_since_epoch().count(), std::memory_order_relaxed);
    }

    std::unique_ptr<reactor> reactor_;
    const fault_handler& faults_;
    std::vector<poller_stripe> stripes_;
    platform::atomic<bool> used_{false};

    alignas(platform::cache_line) platform::atomic<bool> has_sleeper_{false};
    platform::atomic<clock::rep> last_served_{0};
    bool interrupted_ = false;
};

} // namespace bellows::detail
