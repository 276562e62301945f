// The workloads that need nothing of a pool but post(). Each is an object to call with a started pool.
#pragma once

#include "harness/row.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <latch>
#include <thread>

namespace perf {

/// Keeps `threads` workers of a pool blocked for as long as it lives.
class held_workers {
public:
    held_workers(auto& pool, std::size_t threads) : threads_(threads) {
        for (std::size_t i = 0; i < threads; ++i)
            pool.post([this] {
                count_item();
                released_.wait();
                left_.count_down();
            });
        await_items(threads);
    }

    ~held_workers() {
        released_.count_down();
        left_.wait();
    }

private:
    std::size_t threads_;
    std::latch released_{1};
    std::latch left_{static_cast<std::ptrdiff_t>(threads_)};
};

/// A run of `workload` on a new Pool, built from `settings` if there are any and else from `threads`.
/// Some pools start their threads late, so all of them are made to run before the clock does.
template <class Pool>
run_function on(std::size_t threads, auto workload, auto... settings) {
    return [=] {
        auto pool = [&] {
            if constexpr (sizeof...(settings) == 0)
                return Pool(threads);
            else
                return Pool(settings...);
        }();
        {
            const held_workers started(pool, threads);
        }
        return workload(pool);
    };
}

struct empty_item {
    void operator()() const { count_item(); }
};

template <std::size_t Bytes>
struct sized_item {
    std::array<std::byte, Bytes> captures{};

    void operator()() const {
        benchmark::DoNotOptimize(captures.data());
        count_item();
    }
};

/// About a microsecond of arithmetic that the compiler cannot shorten.
struct computing_item {
    static constexpr std::size_t steps = 500;

    void operator()() const {
        std::uint64_t x = 1;
        benchmark::DoNotOptimize(x);
        for (std::size_t i = 0; i < steps; ++i) {
            x ^= x << 13;
            x ^= x >> 7;
            x ^= x << 17;
        }
        benchmark::DoNotOptimize(x);
        count_item();
    }
};

struct blocking_item {
    void operator()() const {
        std::this_thread::sleep_for(5ms);
        count_item();
    }
};

template <class Item>
void post_many(auto& pool, std::size_t items) {
    for (std::size_t i = 0; i < items; ++i) pool.post(Item{});
}

/// Threads outside the pool post as fast as they can.
template <class Item = empty_item>
struct flood {
    std::size_t items;
    std::size_t producers = 1;

    sample operator()(auto& pool) const {
        const auto produce = [&] { post_many<Item>(pool, items / producers); };
        return repeat(items, [&] {
            std::vector<std::jthread> others;
            for (std::size_t i = 1; i < producers; ++i) others.emplace_back(produce);
            produce();
            others.clear();
            await_items(items);
        });
    }
};

/// Every item is queued before the first one runs.
struct backlog {
    std::size_t items;
    std::size_t threads;

    sample operator()(auto& pool) const {
        return repeat(items, [&] {
            {
                const held_workers held(pool, threads);
                post_many<empty_item>(pool, items);
            }
            await_items(items);
        });
    }
};

/// Items post their children from inside the pool. A tree with one branch is a chain.
struct trees {
    std::size_t roots;
    std::uint32_t branches;
    std::uint32_t depth;

    template <class Pool>
    struct node {
        Pool* pool;
        std::uint32_t branches;
        std::uint32_t depth;

        void operator()() const {
            if (depth > 0)
                for (std::uint32_t i = 0; i < branches; ++i) pool->post(node{pool, branches, depth - 1});
            count_item();
        }
    };

    template <class Pool>
    sample operator()(Pool& pool) const {
        std::size_t nodes = 0;
        for (std::size_t level = 0, width = roots; level <= depth; ++level, width *= branches) nodes += width;
        return repeat(nodes, [&] {
            for (std::size_t i = 0; i < roots; ++i) pool.post(node<Pool>{&pool, branches, depth});
            await_items(nodes);
        });
    }
};

/// The median time from a post to the start of its item, `gap` after the last one started.
struct start_latency {
    std::chrono::microseconds gap;

    sample operator()(auto& pool) const {
        constexpr clock::time_point not_yet;
        std::atomic<clock::time_point> started;
        std::vector<double> delays;
        sample cost = repeat(1, [&] {
            started = not_yet;
            const auto posted = clock::now();
            pool.post([&started] { started = clock::now(); });
            while (started.load() == not_yet) require(clock::now() < posted + 60s, "an item never ran");
            delays.push_back(std::chrono::duration<double, std::nano>(started.load() - posted).count());
            pause();
        });
        std::ranges::sort(delays);
        cost.ns = delays[delays.size() / 2];
        return cost;
    }

    // No sleep is shorter than some tens of microseconds.
    void pause() const {
        const auto end = clock::now() + gap;
        if (gap >= 100us) std::this_thread::sleep_until(end);
        while (clock::now() < end) {
        }
    }
};

/// The CPU time of an item, at one item a millisecond.
struct trickle {
    std::size_t items;

    sample operator()(auto& pool) const {
        sample cost = repeat(items, [&] {
            auto next = clock::now();
            for (std::size_t i = 0; i < items; ++i) {
                pool.post(empty_item{});
                std::this_thread::sleep_until(next += 1ms);
            }
            await_items(items);
        });
        cost.ns = cost.cpu_ns;
        return cost;
    }
};

/// A flood, then items that block, then a flood. It runs once, since a second pass would find the pool grown.
struct phases {
    std::size_t flood_items;
    std::size_t blocking_items;

    sample operator()(auto& pool) const {
        const stopwatch watch;
        post_many<empty_item>(pool, flood_items);
        await_items(flood_items);
        post_many<blocking_item>(pool, blocking_items);
        await_items(blocking_items);
        post_many<empty_item>(pool, flood_items);
        await_items(flood_items);
        return watch.per_item(2 * flood_items + blocking_items);
    }
};

} // namespace perf
