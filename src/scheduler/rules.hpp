#pragma once

// The pool's decisions, as pure functions of its limits and its load.

#include <bellows/options.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace bellows::detail {

struct limits {
    std::size_t core = 0;
    std::size_t max = 0;
    std::size_t capacity = unbounded;
    growth_rule growth = growth_rule::automatic;
    duration keep_alive = forever;
    bool core_timeout = false;
};

struct load {
    std::size_t threads = 0;

    /// Queued tasks minus waiting workers.
    std::int64_t excess = 0;
};

/// What wants a worker. Errands count as handlers.
enum class demand : std::uint8_t { tasks, handlers };

/// One worker runs handlers in the order they came. Several promise no order.
enum class handler_order : std::uint8_t { as_posted, any };

enum class placement : std::uint8_t {
    start_thread,
    hand_off, ///< Queue it only if a worker is waiting.
    enqueue,
    saturated,
};

/// Threads that start as soon as there is work for them. Work is served even at core 0, and a worker that has
/// declared itself `blocked` is replaced.
constexpr std::size_t ready_threads(const limits& pool, std::size_t blocked = 0) noexcept {
    return std::min(pool.max, std::max<std::size_t>(pool.core, 1) + blocked);
}

/// Below this many threads, queued work that finds no idle worker starts one at once.
constexpr std::size_t start_ceiling(const limits& pool, demand kind, std::size_t blocked = 0) noexcept {
    return kind == demand::tasks && pool.growth == growth_rule::eager ? pool.max
                                                                      : ready_threads(pool, blocked);
}

/// The classic rule.
constexpr placement place_task(const limits& pool, const load& now) noexcept {
    const bool may_grow = now.threads < pool.max;
    if (now.threads < ready_threads(pool)) return placement::start_thread;
    if (may_grow && pool.growth == growth_rule::eager)
        return now.excess < 0 ? placement::hand_off : placement::start_thread;
    if (now.excess < 0 || static_cast<std::size_t>(now.excess) < pool.capacity) return placement::enqueue;
    return may_grow ? placement::start_thread : placement::saturated;
}

/// Whether tasks that wait behind blocked workers start threads. A task in a hand-off queue was promised a
/// worker, so there they always do.
constexpr bool grows_for_stalled_tasks(const limits& pool) noexcept {
    if (pool.capacity == 0) return true;
    if (pool.growth == growth_rule::automatic) return pool.capacity == unbounded;
    return pool.growth != growth_rule::when_full;
}

/// The most sleepers to wake at once for waiting work. Doubling the workers that are awake reaches any number
/// in a few steps, where a line of workers that each wake the next is as slow as it is long.
constexpr std::size_t most_to_wake(std::size_t awake, std::size_t asleep, std::size_t cpus) noexcept {
    return std::min({awake + 1, asleep, cpus});
}

/// How long an idle worker stays.
constexpr duration idle_allowance(const limits& pool, std::size_t threads) noexcept {
    return threads > pool.core || pool.core_timeout ? pool.keep_alive : forever;
}

/// What a stalled pool looks like.
struct stall {
    std::size_t threads = 0;
    std::size_t blocked = 0;
    std::size_t backlog = 0;
    std::size_t cpus = 1;
};

/// How many workers must be computing for more threads to be of no use.
constexpr std::size_t enough_computing(const limits& pool, std::size_t cpus) noexcept {
    return std::min(ready_threads(pool), cpus);
}

/// Threads to start for a stall. If none is computing their number doubles, which reaches any size in a few
/// milliseconds; otherwise it grows by half.
constexpr std::size_t threads_for_stall(const limits& pool, const stall& seen) noexcept {
    const std::size_t computing = seen.threads - seen.blocked;
    const std::size_t enough = enough_computing(pool, seen.cpus);
    if (computing >= enough || seen.threads >= pool.max) return 0;
    const std::size_t wanted = computing == 0 ? seen.blocked : std::max(enough - computing, seen.blocked / 2);
    return std::min({wanted, seen.backlog, pool.max - seen.threads});
}

} // namespace bellows::detail
