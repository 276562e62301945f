#include "harness/measure.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ctime>
#include <iostream>
#include <thread>

namespace perf {
namespace {

std::chrono::nanoseconds process_cpu_time() {
    timespec time{};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

// Two cache lines, since processors fetch them in pairs. A count outlives the thread that made it.
struct alignas(128) counter_slot {
    item_counter items{0};
    std::atomic<bool> claimed{false};
};

std::array<counter_slot, 1024> slots;
std::size_t items_awaited = 0;

struct slot_claim {
    counter_slot* slot = std::ranges::find_if(slots, [](auto& each) { return !each.claimed.exchange(true); });

    slot_claim() { require(slot != slots.end(), "more threads than item counters"); }
    ~slot_claim() { slot->claimed = false; }
};

std::size_t items_since_last_wait() {
    std::size_t total = 0;
    for (const auto& slot : slots) total += slot.items.load(std::memory_order_acquire);
    return total - items_awaited;
}

} // namespace

stopwatch::stopwatch() : started_(clock::now()), cpu_at_start_(process_cpu_time()) {}

sample stopwatch::per_item(std::size_t items) const {
    using nanoseconds = std::chrono::duration<double, std::nano>;
    const auto count = static_cast<double>(items);
    return {.ns = nanoseconds(elapsed()).count() / count,
            .cpu_ns = nanoseconds(process_cpu_time() - cpu_at_start_).count() / count};
}

void require(bool condition, std::string_view failure) {
    if (condition) return;
    std::cerr << "benchmark failed: " << failure << '\n';
    std::_Exit(EXIT_FAILURE);
}

item_counter& claim_counter() {
    static thread_local const slot_claim claim;
    return claim.slot->items;
}

// Sleeps through half of the time that seems to be left, so that it neither takes a core from the workers
// nor oversleeps the end.
void await_items(std::size_t items) {
    const auto started = clock::now();
    const std::size_t at_start = items_since_last_wait();
    std::size_t done = at_start;
    while (done < items) {
        const clock::duration waited = clock::now() - started;
        require(waited < 60s, "some items never ran");
        clock::duration left = waited;
        if (done > at_start) left = waited * (items - done) / (done - at_start);
        if (left < 200us)
            std::this_thread::yield();
        else
            std::this_thread::sleep_for(std::min<clock::duration>(left / 2, 1ms));
        done = items_since_last_wait();
    }
    require(done == items, "more items ran than were submitted");
    items_awaited += items;
}

} // namespace perf
