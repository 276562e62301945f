// Lanes keep one stuck dependency from taking every thread, and the stats show which it is.

#include <bellows/lane.hpp>

#include <iostream>
#include <latch>

using namespace std::chrono_literals;

int main() {
    std::latch hanging(2);
    bellows::thread_pool pool({.core_threads = 4, .name = "shop"});
    const bellows::lane reports = pool.make_lane({.max_running = 2, .capacity = 3, .name = "reports"});
    const bellows::lane orders = pool.make_lane({.max_running = 2, .name = "orders"});

    // The reporting database hangs. Two calls hold a thread each, three wait, and the rest are refused.
    const auto hanging_call = [&hanging] {
        if (!bellows::this_task::stop_requested()) hanging.count_down();
        bellows::this_task::sleep_for(1h);
    };
    int refused = 0;
    for (int i = 0; i < 10; ++i)
        if (reports.try_execute(hanging_call, {.label = "monthly report"})) ++refused;
    hanging.wait();

    // Orders go on as before.
    const int order = orders.submit([] { return 1001; }).get();

    // For a monitoring system, there is also write_prometheus(std::cout, pool.stats()).
    std::cout << pool.stats();

    const bellows::lane_stats stuck = reports.stats();
    return refused == 5 && stuck.active == 2 && stuck.queued == 3 && order == 1001 ? 0 : 1;
} // The pool's destructor asks the hanging calls to stop.
