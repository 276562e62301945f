#include "burst.hpp"

#include "pools.hpp"
#include "workloads.hpp"

namespace perf {
namespace {

using seconds = std::chrono::duration<double>;
using milliseconds = std::chrono::duration<double, std::milli>;

constexpr auto slice = 10ms;
constexpr std::size_t slices = 250;
constexpr std::size_t fixed_threads = 8;

/// Items block for 5 ms, so the calm needs one thread and the burst twenty.
std::size_t arrivals_in(std::size_t index) { return index >= 50 && index < 90 ? 40 : 2; }

struct recording {
    curve arrivals, threads, longest_wait;
};

recording record(const std::string& name, auto& adapter, auto count_threads) {
    recording seen{{"", {}}, {name, {}}, {name, {}}};
    std::vector<std::vector<clock::duration>> waits(slices);
    std::size_t items = 0;

    auto next = clock::now();
    for (std::size_t index = 0; index < slices; ++index) {
        waits[index].resize(arrivals_in(index));
        items += waits[index].size();
        for (clock::duration& wait : waits[index]) {
            adapter.post([&wait, posted = clock::now()] {
                wait = clock::now() - posted;
                blocking_item{}();
            });
            std::this_thread::sleep_until(next += clock::duration(slice) / waits[index].size());
        }
        seen.threads.points.push_back({seconds(index * slice).count(), static_cast<double>(count_threads())});
    }
    await_items(items);

    for (std::size_t index = 0; index < slices; ++index) {
        const double time = seconds(index * slice).count();
        seen.arrivals.points.push_back(
            {time, static_cast<double>(waits[index].size()) / seconds(slice).count()});
        seen.longest_wait.points.push_back({time, milliseconds(std::ranges::max(waits[index])).count()});
    }
    return seen;
}

} // namespace

std::vector<panel> record_burst() {
    bellows_pool elastic(bellows::options{.core_threads = 2, .max_threads = 128, .keep_alive = 500ms});
    const recording ours =
        record("Bellows, 2 to 128 threads", elastic, [&] { return elastic.pool.stats().threads; });

    asio_pool fixed(fixed_threads);
    const recording theirs = record("asio::thread_pool", fixed, [] { return fixed_threads; });

    return {
        {"Arrivals per second, each blocking for 5 ms", {ours.arrivals}},
        {"Threads", {ours.threads, theirs.threads}},
        {"Longest wait for a thread in ms, by time of arrival", {ours.longest_wait, theirs.longest_wait}}};
}

} // namespace perf
