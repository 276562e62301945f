// A saturation policy of one's own: a function from the pool's load to a verdict.

#include <bellows/thread_pool.hpp>

#include <iostream>
#include <latch>
#include <vector>

/// When readings pile up, the newest matter most: drop the older half of the queue.
struct drop_older_half {
    bellows::verdict operator()(const bellows::saturation& load) const {
        if (load.reason != bellows::errc::saturated) return bellows::verdict::refuse();
        std::cout << load.name << " is full, with " << load.queued << " queued\n";
        return bellows::verdict::evict((load.queued + 1) / 2);
    }
};

int main() {
    std::latch outage(1);
    std::vector<int> stored;
    bellows::thread_pool pool(
        {.max_threads = 1, .capacity = 4, .on_saturation = drop_older_half{}, .name = "readings"});

    pool.execute([&outage] { outage.wait(); });
    for (int reading = 1; reading <= 7; ++reading)
        pool.execute([&stored, reading] { stored.push_back(reading); });
    outage.count_down();
    pool.join();

    for (const int reading : stored) std::cout << "stored reading " << reading << '\n';
    return stored == std::vector{5, 6, 7} ? 0 : 1;
}
