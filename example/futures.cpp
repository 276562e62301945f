// Without coroutines: futures, bulk calls and scheduled jobs.

#include <bellows/bulk.hpp>
#include <bellows/thread_pool.hpp>

#include <iostream>
#include <semaphore>
#include <vector>

using namespace std::chrono_literals;

/// A replica that takes `delay` to answer, unless it is asked to stop first.
auto replica(int id, std::chrono::seconds delay) {
    return [id, delay] { return bellows::this_task::sleep_for(delay) ? id : 0; };
}

int main() {
    std::counting_semaphore<> beats(0);
    bellows::thread_pool pool(bellows::fixed(3));

    const bellows::future<int> product = pool.submit([] { return 6 * 7; });
    const bellows::future<int> delayed = pool.schedule_after(10ms, [] { return 8; });
    std::cout << "now " << product.get() << ", later " << delayed.get() << '\n';

    int sum = 0;
    for (const auto& each : bellows::invoke_all(pool, std::vector{replica(1, 0s), replica(2, 0s)}))
        sum += each.get();

    // The first to succeed wins, and the others are asked to stop.
    const int fastest = bellows::invoke_any(pool, std::vector{replica(1, 1h), replica(2, 0s)});
    std::cout << "all replicas: " << sum << ", the fastest: " << fastest << '\n';

    const bellows::periodic_job heartbeat = pool.schedule_at_fixed_rate(0ms, 5ms, [&] { beats.release(); });
    for (int i = 0; i < 3; ++i) beats.acquire();
    heartbeat.cancel();
    heartbeat.wait();
    std::cout << heartbeat.runs() << " beats, " << heartbeat.missed() << " missed\n";

    const bool as_expected = product.get() == 42 && delayed.get() == 8 && sum == 3 && fastest == 2;
    return as_expected && heartbeat.runs() >= 3 ? 0 : 1;
}
