// What every queue_kind promises, seen through a pool; then what the priority kind adds.

#include "support/busy_pool.hpp"

#include <boost/asio/detached.hpp>
#include <boost/asio/post.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <string>
#include <thread>
#include <vector>

namespace bellows::test {
namespace {

void for_each_kind(const std::function<void(queue_kind)>& check) {
    for (const auto& [kind, name] : {std::pair{queue_kind::segmented, "segmented"},
                                     {queue_kind::lockfree, "lockfree"},
                                     {queue_kind::mutex, "mutex"},
                                     {queue_kind::priority, "priority"}}) {
        BOOST_TEST_CONTEXT("queue_kind::" << name) check(kind);
    }
}

/// The labels of the queued tasks, with "-" for none.
std::string queued_labels(const doors& pool) {
    journal labels;
    for (const task_info& each : pool.queued_tasks()) labels.add(each.label.empty() ? "-" : each.label);
    return labels.text();
}

std::size_t fill(const doors& pool) {
    std::size_t admitted = 0;
    while (!pool.try_execute([] {})) ++admitted;
    return admitted;
}

BOOST_AUTO_TEST_SUITE(every_kind)

BOOST_AUTO_TEST_CASE(tasks_start_in_order_whichever_door_they_came_by) {
    for_each_kind([](queue_kind kind) {
        std::vector<int> order;
        busy_pool pool({.queue = kind});
        for (int i = 0; i < 3000; ++i) {
            const std::function<void()> task = [&order, i] { order.push_back(i); };
            switch (i % 7) {
            case 0: pool.execute(task); break;
            case 1: pool.execute(task, {.label = "named"}); break;
            case 2: pool.try_execute(task); break;
            case 3: pool.submit(task); break;
            case 4: pool.async_submit(task, boost::asio::detached); break;
            case 5: pool.async_try_submit(task, boost::asio::detached); break;
            default: boost::asio::post(pool.gate(), task);
            }
        }
        pool.release_and_drain();
        BOOST_TEST(order.size() == 3000U);
        BOOST_TEST(std::is_sorted(order.begin(), order.end()));
    });
}

BOOST_AUTO_TEST_CASE(the_capacity_is_exact_at_any_size) {
    for_each_kind([](queue_kind kind) {
        for (const std::size_t capacity : {0U, 1U, 3U, 1023U, 1025U, 66'000U}) {
            busy_pool pool({.capacity = capacity, .queue = kind});
            BOOST_TEST(fill(pool) == capacity);
            BOOST_TEST(pool.stats().queued == capacity);
            pool.release_and_drain();
            BOOST_TEST(pool.stats().completed == capacity + 1);
        }
    });
}

BOOST_AUTO_TEST_CASE(the_capacity_is_exact_for_racing_producers) {
    for_each_kind([](queue_kind kind) {
        busy_pool pool({.capacity = 5000, .queue = kind});
        std::atomic<std::size_t> admitted{0};
        {
            std::array<std::jthread, 4> producers;
            for (std::jthread& each : producers) each = std::jthread([&] { admitted += fill(pool); });
        }
        BOOST_TEST(admitted.load() == 5000U);
    });
}

BOOST_AUTO_TEST_CASE(a_hand_off_takes_a_task_only_for_a_waiting_worker) {
    for_each_kind([](queue_kind kind) {
        latch held;
        busy_pool pool({.capacity = 0, .queue = kind});
        BOOST_TEST(pool.try_execute(nothing) == errc::saturated);
        pool.release_and_drain();
        BOOST_TEST(!pool.try_execute(held.holder()));
        BOOST_TEST(pool.try_execute(nothing) == errc::saturated);
        held.open();
    });
}

BOOST_AUTO_TEST_CASE(a_lone_sequential_caller_is_never_refused_by_a_hand_off) {
    for_each_kind([](queue_kind kind) {
        thread_pool pool(one_thread({.capacity = 0, .queue = kind, .on_saturation = discard_policy{}}));
        for (int round = 0; round < (kind == queue_kind::segmented ? 100'000 : 2000); ++round)
            pool.submit(nothing).wait();
        BOOST_TEST(pool.stats().discarded == 0U);
    });
}

BOOST_AUTO_TEST_CASE(every_task_of_several_producers_runs_once_on_several_workers) {
    for_each_kind([](queue_kind kind) {
        std::vector<int> runs(12'000);
        thread_pool pool(options{.core_threads = 3, .queue = kind});
        {
            std::array<std::jthread, 3> producers;
            for (std::size_t first = 0; first < producers.size(); ++first)
                producers[first] = std::jthread([&, first] {
                    for (std::size_t i = first; i < runs.size(); i += 3)
                        pool.execute([&runs, i] { ++runs[i]; });
                });
            for (int look = 0; look < 20; ++look) pool.queued_tasks();
        }
        pool.join();
        BOOST_TEST(std::count(runs.begin(), runs.end(), 1) == std::ssize(runs));
    });
}

BOOST_AUTO_TEST_CASE(large_over_aligned_and_move_only_callables_arrive_intact) {
    struct alignas(128) wide {
        std::array<int, 100> values{};
    };
    for_each_kind([](queue_kind kind) {
        int sum = 0;
        busy_pool pool({.queue = kind});
        wide payload;
        payload.values.back() = 1;
        pool.execute([&sum, payload] {
            if (reinterpret_cast<std::uintptr_t>(&payload) % alignof(wide) == 0) sum += payload.values.back();
        });
        pool.execute([&sum, owned = std::make_unique<int>(10)] { sum += *owned; });
        // Closing the gap of a cancelled task moves the two before it.
        pool.submit(nothing).cancel();
        BOOST_TEST(pool.queued_tasks().size() == 2U);
        pool.release_and_drain();
        BOOST_TEST(sum == 11);
    });
}

BOOST_AUTO_TEST_CASE(a_callable_whose_copy_throws_takes_no_place) {
    struct uncopyable {
        uncopyable() = default;
        uncopyable(const uncopyable&) { throw std::runtime_error("copy"); }
        void operator()() const {}
    };
    for_each_kind([](queue_kind kind) {
        busy_pool pool({.capacity = 1, .queue = kind});
        const uncopyable task;
        BOOST_TEST(message_from([&] { pool.execute(task); }) == "copy");
        BOOST_TEST(message_from([&] { pool.execute(task, {.label = "named"}); }) == "copy");
        BOOST_TEST(fill(pool) == 1U);
        pool.release_and_drain();
        BOOST_TEST(is_balanced(pool.stats()));
    });
}

BOOST_AUTO_TEST_CASE(the_listing_holds_the_waiting_tasks_only_and_disturbs_nothing) {
    for_each_kind([](queue_kind kind) {
        journal ran;
        busy_pool pool({.queue = kind});
        BOOST_TEST(queued_labels(pool) == "");
        pool.execute(ran.entry("a"), {.label = std::string("a")});
        pool.execute(ran.entry("b"));
        pool.submit(ran.entry("gone"), {.label = "gone"}).cancel();
        BOOST_TEST(queued_labels(pool) == "a -");
        pool.submit(ran.entry("c"), {.label = "c"});
        BOOST_TEST(queued_labels(pool) == "a - c");
        pool.execute(ran.entry("d"));
        pool.release_and_drain();
        BOOST_TEST(ran.text() == "a b c d");
    });
}

BOOST_AUTO_TEST_CASE(removal_takes_a_waiting_task_once_and_leaves_the_others_in_place) {
    for_each_kind([](queue_kind kind) {
        journal ran;
        busy_pool pool({.capacity = 3, .queue = kind});
        pool.execute(ran.entry("a"));
        const future<void> removed = pool.submit(ran.entry("b"), {.label = "b"});
        pool.execute(ran.entry("c"), {.label = "c"});
        const auto is_b = [](const task_info& task) { return task.label == "b"; };
        BOOST_TEST(pool.remove_if(is_b) == 1U);
        BOOST_TEST(pool.remove_if(is_b) == 0U);
        BOOST_TEST(removed.error() == errc::cancelled);
        BOOST_TEST(fill(pool) == 1U);
        pool.release_and_drain();
        BOOST_TEST(ran.text() == "a c");
    });
}

BOOST_AUTO_TEST_CASE(removing_everything_destroys_the_queued_tasks_and_spares_the_running_one) {
    for_each_kind([](queue_kind kind) {
        journal destroyed;
        busy_pool pool({.capacity = 2, .queue = kind});
        pool.execute(on_destruction(destroyed.entry("task")));
        pool.submit(on_destruction(destroyed.entry("task")));
        BOOST_TEST(pool.remove_if([](const task_info&) { return true; }) == 2U);
        BOOST_TEST(destroyed.text() == "task task");
        BOOST_TEST(fill(pool) == 2U);
        pool.release_and_drain();
        BOOST_TEST(pool.stats().completed == 3U);
        BOOST_TEST(pool.stats().cancelled == 2U);
    });
}

BOOST_AUTO_TEST_CASE(a_removal_predicate_may_call_the_pool_or_throw) {
    for_each_kind([](queue_kind kind) {
        busy_pool pool({.queue = kind});
        pool.execute(nothing, {.label = "a"});
        pool.execute(nothing, {.label = "b"});
        const auto fails_on_the_last = [&](const task_info&) {
            return pool.queued_tasks().size() > 1 ? true : throw std::runtime_error("predicate");
        };
        BOOST_TEST(message_from([&] { pool.remove_if(fails_on_the_last); }) == "predicate");
        BOOST_TEST(queued_labels(pool) == "b");
    });
}

BOOST_AUTO_TEST_CASE(a_cancelled_task_frees_its_place_and_its_captures_at_once) {
    for_each_kind([](queue_kind kind) {
        journal destroyed;
        busy_pool pool({.capacity = 1, .queue = kind});
        const future<void> queued = pool.submit(on_destruction(destroyed.entry("captures")));
        BOOST_TEST(queued.cancel());
        BOOST_TEST(destroyed.text() == "captures");
        BOOST_TEST(pool.stats().queued == 0U);
        BOOST_TEST(fill(pool) == 1U);
    });
}

BOOST_AUTO_TEST_CASE(cancellations_behind_a_live_head_lose_no_task_and_no_place) {
    for_each_kind([](queue_kind kind) {
        journal ran;
        busy_pool pool({.capacity = 2, .queue = kind});
        pool.execute(ran.entry("head"));
        for (int i = 0; i < 5000; ++i) pool.submit(ran.entry("cancelled")).cancel();
        pool.execute(ran.entry("tail"));
        BOOST_TEST(fill(pool) == 0U);
        pool.release_and_drain();
        BOOST_TEST(ran.text() == "head tail");
    });
}

BOOST_AUTO_TEST_CASE(eviction_takes_the_oldest_live_task) {
    for_each_kind([](queue_kind kind) {
        journal ran;
        busy_pool pool({.capacity = 2, .queue = kind, .on_saturation = discard_oldest_policy{}});
        pool.submit(ran.entry("cancelled")).cancel();
        for (const char* name : {"a", "b", "c", "d"}) pool.execute(ran.entry(name));
        pool.release_and_drain();
        BOOST_TEST(ran.text() == "c d");
        BOOST_TEST(pool.stats().evicted == 2U);
    });
}

BOOST_AUTO_TEST_CASE(shutdown_now_hands_the_live_tasks_back_in_order) {
    for_each_kind([](queue_kind kind) {
        journal ran;
        busy_pool pool({.queue = kind});
        pool.execute(ran.entry("a"));
        pool.submit(ran.entry("cancelled")).cancel();
        pool.submit(ran.entry("b"));
        pool.execute(ran.entry("c"), {.label = "c"});
        std::vector<task> left = pool.shutdown_now();
        BOOST_TEST(left.size() == 3U);
        BOOST_TEST(queued_labels(pool) == "");
        for (task& each : left) each();
        BOOST_TEST(ran.text() == "a b c");
    });
}

BOOST_AUTO_TEST_CASE(the_oldest_age_is_that_of_a_live_task) {
    for_each_kind([](queue_kind kind) {
        // Histograms make the stamps precise.
        busy_pool pool({.queue = kind, .timing = timing_mode::histograms});
        const future<void> first = pool.submit(nothing);
        await([&] { return pool.stats().oldest_queued >= 5ms; });
        const clock::time_point second_offered = clock::now();
        pool.execute(nothing, {.priority = 1});
        BOOST_CHECK(pool.stats().oldest_queued >= 5ms);
        first.cancel();
        const duration age = pool.stats().oldest_queued;
        BOOST_CHECK(age <= clock::now() - second_offered);
    });
}

BOOST_AUTO_TEST_CASE(only_the_priority_kind_heeds_priorities) {
    for_each_kind([](queue_kind kind) {
        journal ran;
        busy_pool pool({.queue = kind});
        pool.execute(ran.entry("low"), {.priority = INT_MIN});
        pool.execute(ran.entry("plain"));
        pool.submit(ran.entry("high"), {.priority = INT_MAX});
        pool.release_and_drain();
        BOOST_TEST(ran.text() == (kind == queue_kind::priority ? "high plain low" : "low plain high"));
    });
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(the_priority_kind)

/// Offers tasks whose labels end in their priority.
void offer(const doors& pool, std::initializer_list<std::string_view> labels) {
    for (const std::string_view each : labels)
        pool.execute(nothing, {.priority = each.back() - '0', .label = each});
}

BOOST_AUTO_TEST_CASE(larger_goes_first_and_ties_keep_their_order) {
    busy_pool pool({.queue = queue_kind::priority});
    offer(pool, {"a1", "b5", "c1", "d5", "e3"});
    BOOST_TEST(queued_labels(pool) == "b5 d5 e3 a1 c1");
    BOOST_TEST(pool.shutdown_now().front().info().label == "b5");
}

BOOST_AUTO_TEST_CASE(eviction_takes_the_oldest_of_the_least_urgent) {
    busy_pool pool({.capacity = 3, .queue = queue_kind::priority, .on_saturation = discard_oldest_policy{}});
    offer(pool, {"a5", "b1", "c1", "d3"});
    BOOST_TEST(queued_labels(pool) == "a5 d3 c1");
}

BOOST_AUTO_TEST_CASE(removal_can_choose_by_priority) {
    busy_pool pool({.queue = queue_kind::priority});
    offer(pool, {"a1", "b5", "c2"});
    BOOST_TEST(pool.remove_if([](const task_info& task) { return task.priority < 3; }) == 2U);
    BOOST_TEST(queued_labels(pool) == "b5");
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace
} // namespace bellows::test
