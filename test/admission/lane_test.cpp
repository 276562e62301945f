// Lanes: their caps, their own limits and stats, and their lives beside the pool's.

#include "support/busy_pool.hpp"

#include <bellows/lane.hpp>

#include <atomic>
#include <optional>
#include <thread>
#include <vector>

namespace bellows::test {
namespace {

BOOST_FIXTURE_TEST_SUITE(lane_limits, witnesses)

BOOST_AUTO_TEST_CASE(a_stuck_lane_holds_only_its_cap_and_another_runs_at_once) {
    thread_pool pool(options{.core_threads = 1, .max_threads = 8});
    const lane stuck = pool.make_lane({.max_running = 4});
    const lane healthy = pool.make_lane({});
    for (int i = 0; i < 100; ++i) stuck.execute(held.holder());
    held.await_arrivals(4);
    await([&] { return stuck.stats().oldest_queued >= 20ms; });
    await([&] { return pool.stats().active == 4; });
    healthy.submit(nothing).get();
    BOOST_TEST(stuck.stats().active == 4U);
    BOOST_TEST(stuck.stats().queued == 96U);
    held.open();
    pool.wait_idle();
    BOOST_TEST(stuck.stats().completed == 100U);
}

BOOST_AUTO_TEST_CASE(the_cap_holds_under_a_flood) {
    std::atomic<int> running{0};
    std::atomic<int> excesses{0};
    thread_pool pool(6);
    const lane narrow = pool.make_lane({.max_running = 2});
    for (int i = 0; i < 3000; ++i)
        narrow.execute([&, i] {
            if (++running > 2) ++excesses;
            if (i % 50 == 0) std::this_thread::yield();
            --running;
        });
    pool.wait_idle();
    BOOST_TEST(excesses.load() == 0);
    BOOST_TEST(narrow.stats().completed == 3000U);
}

BOOST_AUTO_TEST_CASE(a_lane_of_one_runs_its_tasks_in_the_order_of_its_queue) {
    for (const queue_kind kind :
         {queue_kind::segmented, queue_kind::lockfree, queue_kind::mutex, queue_kind::priority}) {
        journal order;
        latch first;
        thread_pool pool(3);
        const lane serial = pool.make_lane({.max_running = 1, .queue = kind});
        occupy(serial, first);
        serial.execute(order.entry("a"));
        serial.submit(order.entry("b"));
        serial.execute(order.entry("c"), {.priority = 1});
        first.open();
        pool.wait_idle();
        BOOST_TEST(order.text() == (kind == queue_kind::priority ? "c a b" : "a b c"));
    }
}

BOOST_AUTO_TEST_CASE(a_lane_admits_its_cap_plus_its_capacity_whatever_the_pools_is) {
    busy_pool pool({.capacity = 0});
    const lane db = pool.make_lane({.max_running = 2, .capacity = 3, .name = "db"});
    for (int i = 0; i < 5; ++i) db.execute(nothing);
    const std::string refusal = message_from<rejected_execution>([&] { db.execute(nothing); });
    for (const char* part : {"lane \"db\"", "max_running 2", "capacity 3"})
        BOOST_TEST(contains(refusal, part));
    BOOST_TEST(pool.stats().queued == 0U);
    BOOST_TEST(pool.stats().rejected == 0U);
}

BOOST_AUTO_TEST_CASE(a_lone_sequential_caller_is_never_refused_by_a_lane_without_a_queue) {
    thread_pool pool(2);
    const lane db = pool.make_lane({.max_running = 1, .capacity = 0, .on_saturation = discard_policy{}});
    for (int i = 0; i < 3000; ++i) db.submit(nothing).wait();
    BOOST_TEST(db.stats().completed == 3000U);
}

BOOST_AUTO_TEST_CASE(a_lane_applies_its_own_policy_to_its_own_queue) {
    thread_pool pool(1);
    const lane db =
        pool.make_lane({.max_running = 1, .capacity = 1, .on_saturation = discard_oldest_policy{}});
    occupy(db, held);
    const future<void> pools_own = pool.submit(nothing);
    const future<void> evicted = db.submit(events.entry("old"));
    boost::asio::post(db.gate(), events.entry("new"));
    BOOST_TEST(evicted.error() == errc::evicted);
    held.open();
    pool.wait_idle();
    BOOST_TEST(events.text() == "new");
    BOOST_TEST(!pools_own.error());
}

BOOST_AUTO_TEST_CASE(a_blocked_submitter_gets_the_slot_that_comes_free) {
    thread_pool pool(2);
    const lane db = pool.make_lane({.max_running = 1, .capacity = 0, .on_saturation = block_policy{}});
    for (int i = 0; i < 500; ++i) db.execute(nothing);
    pool.wait_idle();
    BOOST_TEST(db.stats().completed == 500U);
}

BOOST_AUTO_TEST_CASE(the_holder_of_the_last_slot_is_refused_rather_than_left_to_wait_for_itself) {
    thread_pool pool(4);
    const lane db = pool.make_lane({.max_running = 1, .capacity = 0, .on_saturation = block_policy{}});
    BOOST_TEST(error_from(reading(db.submit([&] { db.execute(nothing); }))) == errc::saturated);
}

BOOST_AUTO_TEST_CASE(the_default_max_wait_applies_to_tasks_that_set_none) {
    busy_pool pool;
    const lane db = pool.make_lane({.max_wait = 1ms});
    db.execute(events.entry("plain"));
    const future<void> patient = db.submit(events.entry("patient"), {.max_wait = 1h});
    BOOST_TEST(error_from(reading(db.submit(nothing))) == errc::expired);
    pool.release_and_drain();
    BOOST_TEST(events.text() == "patient");
    BOOST_TEST(db.stats().expired == 2U);
}

BOOST_AUTO_TEST_CASE(the_default_time_out_applies_to_tasks_that_set_none) {
    thread_pool pool(1);
    const lane db = pool.make_lane({.timeout = 1ms});
    db.execute(until_stopped(held));
    BOOST_TEST(db.submit([] { return this_task::sleep_for(5ms); }, {.timeout = 1h}).get());
    BOOST_TEST(db.stats().timed_out == 1U);
}

BOOST_AUTO_TEST_CASE(listing_and_removal_concern_the_lanes_own_tasks) {
    busy_pool pool;
    const lane db = pool.make_lane({.max_running = 1, .capacity = 1});
    pool.execute(events.entry("pool"));
    db.execute(events.entry("removed"));
    db.execute(events.entry("removed"), {.label = "x"});
    BOOST_TEST(db.queued_tasks().size() == 2U);
    BOOST_TEST(db.remove_if([](const task_info&) { return true; }) == 2U);
    db.execute(nothing);
    db.execute(nothing);
    pool.release_and_drain();
    BOOST_TEST(events.text() == "pool");
    BOOST_TEST(is_balanced(db.stats()));
}

BOOST_AUTO_TEST_CASE(a_flooded_lane_starves_neither_another_nor_the_pool) {
    std::atomic<bool> done{false};
    std::function<void()> flood;
    thread_pool pool(1);
    const lane flooded = pool.make_lane({});
    flood = [&] {
        if (!done) flooded.execute(flood);
    };
    for (int i = 0; i < 10; ++i) flooded.execute(flood);
    BOOST_TEST(pool.make_lane({}).submit(nothing).wait_for(failure_timeout));
    BOOST_TEST(pool.submit(nothing).wait_for(failure_timeout));
    done = true;
    pool.wait_idle();
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(lane_lifetimes, witnesses)

BOOST_AUTO_TEST_CASE(the_pools_stats_list_the_lanes_that_exist_with_their_defaults) {
    thread_pool pool(options{.core_threads = 1, .max_threads = 5});
    pool.make_lane({.name = "gone"});
    const lane unnamed = pool.make_lane({});
    const lane name_reused = pool.make_lane({.name = "gone"});
    const std::vector<lane_stats> lanes = pool.stats().lanes;
    BOOST_REQUIRE(lanes.size() == 2U);
    BOOST_TEST(lanes[0].name == "lane-1");
    BOOST_TEST(lanes[0].max_running == 5U);
    BOOST_TEST(lanes[1].name == "gone");
}

BOOST_AUTO_TEST_CASE(accepted_tasks_run_after_the_last_handle_is_destroyed) {
    thread_pool pool(2);
    {
        const lane db = pool.make_lane({.max_running = 1});
        occupy(db, held);
        db.execute(events.entry("a"));
        db.execute(events.entry("b"));
    }
    held.open();
    pool.wait_idle();
    BOOST_TEST(events.text() == "a b");
}

BOOST_AUTO_TEST_CASE(shutdown_closes_lanes_old_and_new_and_runs_their_backlogs) {
    busy_pool pool;
    const lane db = pool.make_lane({.max_running = 1});
    for (const char* name : {"a", "b", "c"}) db.execute(events.entry(name));
    pool.shutdown();
    BOOST_TEST(db.try_execute(nothing) == errc::shut_down);
    BOOST_TEST(pool.make_lane({}).try_execute(nothing) == errc::shut_down);
    pool.release();
    pool.await_termination();
    BOOST_TEST(events.text() == "a b c");
}

BOOST_AUTO_TEST_CASE(shutdown_now_hands_back_the_pools_tasks_then_each_lanes_then_the_scheduled_ones) {
    busy_pool pool;
    const lane first = pool.make_lane({});
    const lane second = pool.make_lane({});
    pool.schedule_after(1h, events.entry("scheduled"));
    second.execute(events.entry("second"));
    first.submit(events.entry("first"));
    pool.execute(events.entry("pool"));
    for (task& each : pool.shutdown_now()) each();
    BOOST_TEST(events.text() == "pool first second scheduled");
    BOOST_TEST(is_balanced(first.stats()));
}

BOOST_AUTO_TEST_CASE(the_destructor_runs_the_backlog_and_the_lane_outlives_the_pool) {
    std::optional<thread_pool> pool(2);
    const lane db = pool->make_lane({.max_running = 1});
    db.execute(until_stopped(held));
    db.execute(events.entry("backlog"));
    pool.reset();
    BOOST_TEST(events.text() == "backlog");
    BOOST_TEST(error_from([&] { db.submit(nothing); }) == errc::shut_down);
    BOOST_TEST(error_from([&] { db.submit(nothing, {.timeout = 1s}); }) == errc::shut_down);
    BOOST_TEST(db.queued_tasks().empty());
    BOOST_TEST(db.stats().completed == 2U);
}

BOOST_AUTO_TEST_CASE(the_backlog_runs_even_if_the_holder_of_the_only_slot_destroys_the_pool) {
    latch destroyed;
    std::optional<thread_pool> pool(2);
    const lane db = pool->make_lane({.max_running = 1});
    db.execute([&] {
        held.arrive_and_wait();
        pool.reset();
        destroyed.arrive();
    });
    db.execute(events.entry("backlog"));
    held.open();
    destroyed.await_arrivals(1);
    BOOST_TEST(events.text() == "backlog");
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace
} // namespace bellows::test
