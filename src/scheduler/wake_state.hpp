#pragma once

#include "scheduler/rules.hpp"

#include <bellows/detail/platform/sync.hpp>

#include <cstdint>

namespace bellows::detail {

/// The one word that a producer reads to learn whether its item needs anything more of it.
///
/// It holds the number of workers searching for work, and flags for what a producer could do: wake a sleeper,
/// start a thread, or have the supervisor watch for a stall. While anybody searches, producers do nothing. In
/// return, a worker that stops searching as the last one, and whoever raises a flag, looks at the queues
/// again.
///
/// Every access is seq_cst, paired with the claim of a queue's tail and the load of it. A producer claims,
/// then reads this word; a worker writes this word, then reads the tails. So at least one of them sees the
/// other. With a weaker order both could miss, and the item would wait while the worker slept.
class alignas(platform::cache_line) wake_state {
public:
    using flags = std::uint32_t;

    static constexpr flags sleepers = 1U << 28;
    static constexpr flags crowded = 1U << 31; ///< As many workers are awake as there are CPUs.
    static constexpr flags wanted_by(demand kind) noexcept {
        return kind == demand::tasks ? 1U << 29 : 1U << 30;
    }

    bool needs_notice(demand kind) const noexcept {
        const std::uint32_t word = word_.load(std::memory_order_seq_cst);
        return (word & searchers_mask) == 0 && (word & (sleepers | wanted_by(kind))) != 0;
    }

    bool has_searcher() const noexcept {
        return (word_.load(std::memory_order_seq_cst) & searchers_mask) != 0;
    }

    void begin_search() noexcept { word_.fetch_add(1, std::memory_order_seq_cst); }

    /// Returns whether the caller was the last searcher.
    bool end_search() noexcept {
        return (word_.fetch_sub(1, std::memory_order_seq_cst) & searchers_mask) == 1;
    }

    /// These three are only hints, and order nothing. One searcher at a time may spin or doze.
    bool is_crowded() const noexcept { return (word_.load(std::memory_order_relaxed) & crowded) != 0; }
    bool try_become_spinner() noexcept { return !has_spinner_.exchange(true, std::memory_order_relaxed); }
    void stop_spinning() noexcept { has_spinner_.store(false, std::memory_order_relaxed); }

    /// Only under the scheduler's mutex.
    void set_flags(flags wanted) noexcept {
        if (wanted != flags_) word_.fetch_xor(wanted ^ flags_, std::memory_order_seq_cst);
        flags_ = wanted;
    }

private:
    static constexpr std::uint32_t searchers_mask = sleepers - 1;

    platform::atomic<std::uint32_t> word_{0};
    flags flags_ = 0;
    alignas(platform::cache_line) platform::atomic<bool> has_spinner_{false};
};

} // namespace bellows::detail
