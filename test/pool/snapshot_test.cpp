// What the stats of a live pool count.

#include "support/busy_pool.hpp"

#include <bellows/lane.hpp>

#include <sstream>
#include <thread>
#include <vector>

namespace bellows::test {
namespace {

BOOST_FIXTURE_TEST_SUITE(snapshots, latch)

BOOST_AUTO_TEST_CASE(a_new_pool_has_its_limits_and_no_counts) {
    const pool_stats stats =
        thread_pool(options{.core_threads = 2, .max_threads = 3, .capacity = 4, .name = "db"}).stats();
    BOOST_TEST(stats.name == "db");
    BOOST_TEST(stats.core_threads == 2U);
    BOOST_TEST(stats.max_threads == 3U);
    BOOST_TEST(stats.capacity == 4U);
    BOOST_TEST(stats.threads + stats.largest_threads + stats.active + stats.submitted + stats.outcomes() ==
               0U);
    BOOST_TEST(!stats.wait_time.has_value());
}

BOOST_AUTO_TEST_CASE(a_task_sees_itself_as_submitted_and_active_but_not_completed) {
    thread_pool pool(2);
    const pool_stats inside = pool.submit([&] { return pool.stats(); }).get();
    BOOST_TEST(inside.threads == 1U);
    BOOST_TEST(inside.active == 1U);
    BOOST_TEST(inside.submitted == 1U);
    BOOST_TEST(inside.completed == 0U);
    BOOST_TEST(pool.stats().completed == 1U);
}

BOOST_AUTO_TEST_CASE(workers_are_active_or_idle) {
    thread_pool pool(3);
    pool.prestart_core_threads();
    pool.wait_idle();
    occupy(pool, *this);
    BOOST_TEST(pool.stats().active == 1U);
    BOOST_TEST(pool.stats().idle_threads == 2U);
    open();
}

BOOST_AUTO_TEST_CASE(tasks_and_handlers_are_counted_apart_and_the_counts_survive_termination) {
    busy_pool pool;
    for (int i = 0; i < 2; ++i) pool.execute(nothing);
    for (int i = 0; i < 5; ++i) post(pool, nothing);
    BOOST_TEST(pool.stats().queued == 2U);
    BOOST_TEST(pool.stats().queued_handlers == 5U);
    BOOST_TEST(pool.stats().submitted == 3U);
    pool.release();
    pool.join();
    const pool_stats end = pool.stats();
    BOOST_TEST(end.threads == 0U);
    BOOST_TEST(end.largest_threads == 1U);
    BOOST_TEST(end.completed == 3U);
    BOOST_TEST(end.completed_handlers == 5U);
}

BOOST_AUTO_TEST_CASE(each_outcome_has_its_own_count_and_together_they_are_all_that_was_submitted) {
    busy_pool pool({.capacity = 1, .on_error = [](const std::exception_ptr&) {}});
    pool.submit(nothing).cancel();
    pool.submit(nothing, {.max_wait = 1ms}).wait();
    pool.execute(nothing);
    pool.try_execute(nothing);
    for (const saturation_policy& policy :
         {saturation_policy(discard_policy{}), {caller_runs_policy{}}, {discard_oldest_policy{}}}) {
        pool.reconfigure({.on_saturation = policy});
        pool.execute(throwing(""));
    }
    pool.stop();
    pool.try_execute(nothing);
    pool.release_and_drain();

    const pool_stats stats = pool.stats();
    for (const std::uint64_t count :
         {stats.completed, stats.cancelled, stats.expired, stats.rejected_saturated, stats.discarded,
          stats.caller_ran, stats.failed, stats.evicted, stats.stopped, stats.rejected_shut_down})
        BOOST_TEST(count == 1U, stats);
    BOOST_TEST(stats.submitted == 9U);
    BOOST_TEST(is_balanced(stats));
}

BOOST_AUTO_TEST_CASE(running_tasks_are_listed_oldest_first_up_to_a_limit) {
    thread_pool pool(20);
    pool.execute(holder(), {.label = "oldest"});
    await_arrivals(1);
    await([&] { return pool.stats().longest_running.at(0).age >= 30ms; });
    occupy(pool, *this, 19);
    const std::vector<running_task> listed = pool.stats().longest_running;
    BOOST_TEST(listed.size() == task_stats::running_tasks_listed);
    BOOST_TEST(listed.at(0).label == "oldest");
    open();
    pool.wait_idle();
    BOOST_TEST(pool.stats().longest_running.empty());
}

BOOST_AUTO_TEST_CASE(histograms_hold_each_tasks_wait_and_run_time_and_a_lanes_follow_the_pool) {
    busy_pool pool({.timing = timing_mode::histograms});
    const lane timed = pool.make_lane({});
    const lane untimed = pool.make_lane({.timing = timing_mode::off});
    timed.execute(nothing);
    pool.submit(nothing);
    await([&] { return pool.stats().oldest_queued >= 10ms; });
    pool.release_and_drain();
    for (const histogram& times : {pool.stats().wait_time.value(), pool.stats().run_time.value()}) {
        BOOST_TEST(times.count == 2U);
        BOOST_CHECK(times.quantile(1) >= 10ms);
        BOOST_CHECK(times.sum >= 10ms);
    }
    BOOST_TEST(timed.stats().run_time.value().count == 1U);
    BOOST_TEST(!untimed.stats().run_time.has_value());
}

BOOST_AUTO_TEST_CASE(under_load_no_count_runs_ahead_or_goes_back) {
    constexpr std::uint64_t total = 20'000;
    thread_pool pool(options{.core_threads = 2, .capacity = 8, .on_saturation = discard_oldest_policy{}});
    const std::jthread producer([&] {
        for (std::uint64_t i = 0; i < total; ++i) pool.execute([] {});
    });
    std::ostringstream impossible;
    for (pool_stats before; before.outcomes() < total;) {
        const pool_stats now = pool.stats();
        if (now.queued > 8 || now.active > 2 || now.submitted > total || now.completed < before.completed)
            impossible << now;
        before = now;
    }
    BOOST_TEST(impossible.str() == "");
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace
} // namespace bellows::test
