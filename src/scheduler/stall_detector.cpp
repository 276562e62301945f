#include "scheduler/stall_detector.hpp"

#include <utility>

namespace bellows::detail {

bool stall_detector::is_blocked(const platform::thread_probe& worker, clock::time_point now) {
    const std::chrono::nanoseconds cpu_time = worker.cpu_time();
    const auto [entry, is_new] = history_.try_emplace(worker.thread_id);
    const reading last = entry->second;

    bool blocked = false;
    if (last.blocked && cpu_time == last.cpu_time)
        blocked = true;
    else if (is_new || cpu_time - last.cpu_time < (now - last.when) / 2)
        blocked = !worker.is_runnable();
    entry->second = {cpu_time, now, blocked};
    return blocked;
}

std::size_t stall_detector::sample(const limits& pool, std::span<const platform::thread_probe> workers,
                                   std::size_t backlog, std::size_t cpus) {
    const clock::time_point now = platform::now();
    const std::size_t enough = enough_computing(pool, cpus);
    stall seen{.threads = workers.size(), .backlog = backlog, .cpus = cpus};
    std::size_t computing = 0;
    for (const platform::thread_probe& each : workers) {
        ++(is_blocked(each, now) ? seen.blocked : computing);
        if (computing == enough) break;
    }

    // One sample can catch a computing worker waiting for a lock or a page. Two in a row are a stall.
    const std::size_t wanted = threads_for_stall(pool, seen);
    return std::exchange(stalled_before_, wanted > 0) ? wanted : 0;
}

} // namespace bellows::detail
