// Allocations and bytes per item. A program of its own, since counting them would disturb the timings.

#include "harness/heap_meter.hpp"
#include "offload.hpp"
#include "pools.hpp"
#include "workloads.hpp"

#include <iomanip>
#include <iostream>

namespace perf {
namespace {

double growth(std::size_t before, std::size_t after) {
    return static_cast<double>(after) - static_cast<double>(before);
}

/// Allocations per item, once the pool's caches are as warm as they get.
double steady_allocations(std::size_t items, auto batch) {
    constexpr std::size_t batches = 200;
    for (std::size_t i = 0; i < batches; ++i) batch();
    const std::size_t before = allocations();
    for (std::size_t i = 0; i < batches; ++i) batch();
    return growth(before, allocations()) / static_cast<double>(batches * items);
}

template <std::size_t Bytes>
constexpr auto per_post = [](auto& pool) {
    constexpr std::size_t items = 256;
    return steady_allocations(items, [&] {
        post_many<sized_item<Bytes>>(pool, items);
        await_items(items);
    });
};

constexpr auto per_offload = [](auto& adapter) {
    constexpr offload work{.coroutines = 1, .trips_each = 200};
    asio::io_context caller;
    return steady_allocations(work.trips_each, [&] { work.run_batch(caller, adapter.pool); });
};

constexpr std::size_t backlog_items = 1'000'000;

struct backlog_bytes {
    double queued, kept;
};

backlog_bytes weigh_backlog(auto& pool) {
    backlog_bytes bytes{};
    std::size_t before = 0;
    {
        const held_workers held(pool, usual_threads);
        before = resident_bytes();
        post_many<sized_item<48>>(pool, backlog_items);
        bytes.queued = growth(before, resident_bytes());
    }
    await_items(backlog_items);
    // A pool may wait until it is idle before it gives memory back.
    std::this_thread::sleep_for(100ms);
    bytes.kept = growth(before, resident_bytes());
    return bytes;
}

constexpr auto per_queued_item = [](auto& pool) { return weigh_backlog(pool).queued / backlog_items; };
constexpr auto kilobytes_kept = [](auto& pool) { return weigh_backlog(pool).kept / 1000; };

template <class Pool = bellows_pool>
void print_row(std::string_view name, auto measure, std::string_view wanted) {
    Pool ours(usual_threads);
    asio_pool theirs(usual_threads);
    std::cout << "| " << name << " | " << measure(ours) << " | " << measure(theirs) << " | " << wanted
              << " |\n";
}

} // namespace
} // namespace perf

int main() {
    using namespace perf;
    std::cout << std::fixed << std::setprecision(3)
              << "| Memory | Bellows | asio | Target |\n|---|--:|--:|---|\n";
    print_row("Allocations per post of 8 bytes", per_post<8>, "0");
    print_row("Allocations per post of 48 bytes", per_post<48>, "0");
    print_row("Allocations per post of 200 bytes", per_post<200>, "");
    print_row<task_pool>("Allocations per execute of 48 bytes", per_post<48>, "0");
    print_row("Allocations per offload", per_offload, "at most 1");
    std::cout << std::setprecision(0);
    print_row("Bytes per queued item of 48 bytes", per_queued_item, "at most 80");
    print_row("kB kept after a million of them have run", kilobytes_kept, "");
}
