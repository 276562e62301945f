// What a workload needs to time itself and to prove that its work was done.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <string_view>

namespace perf {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

/// The cost of one item in one run.
struct sample {
    double ns = 0;     ///< What the row compares: wall time, unless the workload says otherwise.
    double cpu_ns = 0; ///< CPU time of the whole process.
};

class stopwatch {
public:
    stopwatch();
    clock::duration elapsed() const { return clock::now() - started_; }
    sample per_item(std::size_t items) const;

private:
    clock::time_point started_;
    std::chrono::nanoseconds cpu_at_start_;
};

inline constexpr auto shortest_run = 100ms;

/// Times `batch`, which does `items` items. A fast pool repeats it, so that no run is too short to trust.
template <class Batch>
sample repeat(std::size_t items, Batch batch) {
    const stopwatch watch;
    std::size_t done = 0;
    do {
        batch();
        done += items;
    } while (watch.elapsed() < shortest_run);
    return watch.per_item(done);
}

/// Ends the process with `failure` unless `condition` holds. Unwinding could hang on a stuck pool.
void require(bool condition, std::string_view failure);

using item_counter = std::atomic<std::size_t>;
item_counter& claim_counter();

/// Counts one finished item. Each thread writes a cache line of its own, with no locked instruction.
inline void count_item() {
    static constinit thread_local item_counter* mine = nullptr;
    if (mine == nullptr) mine = &claim_counter();
    mine->store(mine->load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

/// Waits for exactly `items` calls of count_item() since the last wait. More, or fewer, ends the process.
void await_items(std::size_t items);

} // namespace perf
