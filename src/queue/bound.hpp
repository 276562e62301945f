#pragma once

#include <bellows/detail/platform/sync.hpp>

#include <cstdint>

namespace bellows::detail {

/// The exact count of a queue's places, and whether its door is open.
///
/// A consumer with nothing to do lends a seat: one more place, which the task that it takes next uses up. To
/// turn to anything else it must take the seat back, and that fails if a task was admitted on the strength of
/// it. So a task is refused only when the queue is full and nobody is waiting, and capacity 0 is direct
/// hand-off with no further mechanism.
///
/// Producers write one cache line and consumers another. Every seq_cst operation here pairs with one of two
/// announcements, that somebody wants room (`backlog::want_room`) or awaits idleness
/// (`pool_lifecycle::publish`): either the announcer sees the change, or the changer sees the announcement.
class bound {
public:
    enum class entry : std::uint8_t { admitted, full, closed };

    /// Admits a task if fewer than `capacity` are waiting without a seat.
    entry try_enter(std::int64_t capacity) noexcept { return try_take(capacity, closed_bit); }

    /// Admits a task whether or not there is room or the door is open.
    void force_entry() noexcept { taken_.fetch_add(one_place, std::memory_order_seq_cst); }

    /// A task has left, and no seat was used up.
    void leave() noexcept { freed_.fetch_add(1, std::memory_order_seq_cst); }

    void lend_seats(std::uint64_t count) noexcept {
        seats_.fetch_add(count, std::memory_order_seq_cst);
        freed_.fetch_add(count, std::memory_order_seq_cst);
    }

    /// A task has left for a consumer that had lent a seat.
    void use_seat() noexcept { seats_.fetch_sub(1, std::memory_order_seq_cst); }

    bool try_reclaim_seat(std::int64_t capacity) noexcept {
        if (try_take(capacity, 0) != entry::admitted) return false;
        count_reclaimed();
        return true;
    }

    void force_reclaim_seat() noexcept {
        force_entry();
        count_reclaimed();
    }

    void close() noexcept { taken_.fetch_or(closed_bit, std::memory_order_seq_cst); }
    bool closed() const noexcept { return (taken_.load(std::memory_order_seq_cst) & closed_bit) != 0; }

    /// Tasks minus seats: negative while consumers wait. Under concurrent change it errs low.
    std::int64_t excess() const noexcept {
        const std::uint64_t taken = taken_.load(std::memory_order_seq_cst);
        return excess_of(taken, freed_.load(std::memory_order_seq_cst));
    }

    /// Tasks that have entered and not left. The order of the loads makes it err high under concurrent
    /// change.
    std::uint64_t occupied() const noexcept {
        const std::uint64_t freed = freed_.load(std::memory_order_seq_cst);
        const std::uint64_t seats = seats_.load(std::memory_order_seq_cst);
        return taken_.load(std::memory_order_seq_cst) / one_place + seats - freed;
    }

    std::uint64_t seats() const noexcept { return seats_.load(std::memory_order_relaxed); }

    /// Tasks that have ever entered.
    std::uint64_t entries() const noexcept {
        // acquire, paired with count_reclaimed(): the difference is never negative.
        const std::uint64_t reclaimed = reclaimed_.load(std::memory_order_acquire);
        return taken_.load(std::memory_order_relaxed) / one_place - reclaimed;
    }

private:
    static constexpr std::uint64_t closed_bit = 1;
    static constexpr std::uint64_t one_place = 2;

    static std::int64_t excess_of(std::uint64_t taken, std::uint64_t freed) noexcept {
        return static_cast<std::int64_t>(taken / one_place - freed);
    }

    entry try_take(std::int64_t capacity, std::uint64_t barred_by) noexcept {
        std::uint64_t taken = taken_.load(std::memory_order_relaxed);
        do {
            if (taken & barred_by) return entry::closed;
            // Accept on a remembered count, but look again before refusing, so that "full" is true.
            if (excess_of(taken, freed_seen_.load(std::memory_order_relaxed)) >= capacity) {
                const std::uint64_t freed = freed_.load(std::memory_order_seq_cst);
                if (excess_of(taken, freed) >= capacity) return entry::full;
                freed_seen_.store(freed, std::memory_order_relaxed);
            }
        } while (!taken_.compare_exchange_weak(taken, taken + one_place, std::memory_order_seq_cst,
                                               std::memory_order_relaxed));
        return entry::admitted;
    }

    void count_reclaimed() noexcept {
        // release, paired with entries().
        reclaimed_.fetch_add(1, std::memory_order_release);
        use_seat();
    }

    alignas(platform::cache_line) platform::atomic<std::uint64_t> taken_{0};
    platform::atomic<std::uint64_t> freed_seen_{0};
    platform::atomic<std::uint64_t> reclaimed_{0};

    alignas(platform::cache_line) platform::atomic<std::uint64_t> freed_{0};
    platform::atomic<std::uint64_t> seats_{0};
};

} // namespace bellows::detail
