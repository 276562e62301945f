// Many tasks at once: invoke_all, invoke_any and completion_queue.

#include "support/busy_pool.hpp"

#include <bellows/bulk.hpp>
#include <bellows/lane.hpp>

#include <atomic>
#include <thread>
#include <vector>

namespace bellows::test {
namespace {

using int_task = std::function<int()>;
using int_tasks = std::vector<int_task>;

BOOST_FIXTURE_TEST_SUITE(invoking_all, latch)

BOOST_AUTO_TEST_CASE(futures_come_in_input_order_and_a_failure_stays_in_its_own) {
    thread_pool pool(2);
    BOOST_TEST(invoke_all(pool, int_tasks()).empty());
    const auto results = invoke_all(pool, int_tasks{returning(1, holder()), returning(2, throwing("second")),
                                                    returning(3, [this] { open(); })});
    BOOST_REQUIRE(results.size() == 3U);
    BOOST_TEST(results[0].wait_for(0s));
    BOOST_TEST(results[0].get() == 1);
    BOOST_TEST(message_from(reading(results[1])) == "second");
    BOOST_TEST(results[2].get() == 3);
}

BOOST_AUTO_TEST_CASE(the_deadline_cancels_what_is_unfinished_and_keeps_the_rest) {
    thread_pool pool(1);
    // On a slow machine the deadline may pass before the second task starts, so give it longer each time.
    std::vector<future<int>> results;
    for (auto limit = 10ms; arrivals() == 0; limit *= 2)
        results = invoke_all(pool, int_tasks{returning(1), returning(2, until_stopped(*this)), returning(3)},
                             limit);
    BOOST_TEST(results.at(0).get() == 1);
    BOOST_TEST(results.at(1).error() == errc::interrupted);
    BOOST_CHECK(results.at(2).error() == condition::not_started);
}

BOOST_AUTO_TEST_CASE(tasks_may_run_on_the_caller) {
    busy_pool pool({.capacity = 0, .on_saturation = caller_runs_policy{}});
    const int_tasks tasks{returning(1, throwing("first")), returning(2)};
    BOOST_TEST(invoke_all(pool, tasks).at(1).get() == 2);
    BOOST_TEST(invoke_any(pool, tasks) == 2);
}

BOOST_AUTO_TEST_CASE(on_the_caller_no_task_begins_after_the_deadline) {
    busy_pool pool({.capacity = 0, .on_saturation = caller_runs_policy{}});
    const auto results = invoke_all(
        pool, int_tasks{returning(1, [] { this_task::sleep_for(6ms); }), returning(2, [this] { arrive(); })},
        5ms);
    BOOST_CHECK(results.at(1).error() == condition::not_started);
    BOOST_TEST(arrivals() == 0U);
}

BOOST_AUTO_TEST_CASE(a_blocking_policy_does_not_outlast_the_deadline) {
    busy_pool pool({.capacity = 1, .on_saturation = block_policy{failure_timeout / 2}});
    const auto results = invoke_all(pool, int_tasks{returning(1), returning(2), returning(3)}, 20ms);
    BOOST_TEST(results.size() == 3U);
    for (const future<int>& each : results) BOOST_CHECK(each.error() == condition::not_started);
}

BOOST_AUTO_TEST_CASE(a_refusal_cancels_the_tasks_already_submitted) {
    busy_pool pool({.capacity = 2});
    BOOST_TEST(error_from([&] { invoke_all(pool, int_tasks(3, returning(1))); }) == errc::saturated);
    BOOST_TEST(pool.stats().cancelled == 2U);
}

BOOST_AUTO_TEST_CASE(the_only_worker_may_call_it_on_its_pool_or_on_a_lane) {
    thread_pool pool(1);
    const lane db = pool.make_lane({});
    const int_tasks tasks{returning(1, throwing("first")), returning(2)};
    for (const doors* target : std::initializer_list<const doors*>{&pool, &db})
        BOOST_TEST(pool.submit(int_task([&] {
                           return invoke_all(*target, tasks).at(1).get() + invoke_any(*target, tasks);
                       }))
                       .get() == 4);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(invoking_any, latch)

BOOST_AUTO_TEST_CASE(the_first_success_ends_the_call_and_the_other_tasks) {
    thread_pool pool(2);
    const int_tasks tasks{returning(1, until_stopped(*this)), returning(2, throwing("second")),
                          returning(3, [this] { await_arrivals(1); })};
    BOOST_TEST(invoke_any(pool, tasks, 1h) == 3);
    BOOST_TEST(pool.stats().completed == 3U);
}

BOOST_AUTO_TEST_CASE(with_no_success_the_last_failure_is_thrown) {
    thread_pool pool(1);
    BOOST_CHECK_THROW(invoke_any(pool, int_tasks()), std::invalid_argument);
    const int_tasks tasks{returning(1, throwing("first")),
                          returning(2, [] { throw std::domain_error("last"); })};
    BOOST_CHECK_THROW(invoke_any(pool, tasks), std::domain_error);
}

BOOST_AUTO_TEST_CASE(it_times_out_no_sooner_than_asked_and_leaves_nothing_queued) {
    busy_pool pool;
    const auto call = [&] { invoke_any(pool, int_tasks(2, returning(1)), 10ms); };
    BOOST_CHECK(time_of([&] { BOOST_TEST(error_from(call) == errc::timed_out); }) >= 10ms);
    BOOST_TEST(pool.stats().queued == 0U);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(completion_queues, completion_queue<int>)

BOOST_AUTO_TEST_CASE(successes_and_failures_come_once_each_in_the_order_they_end) {
    latch slow;
    thread_pool pool(2);
    add(pool.submit(returning(1, slow.holder())));
    add(pool.submit(returning(2, throwing("second"))));
    BOOST_TEST(message_from(reading(take())) == "second");
    add(pool.submit(returning(3)));
    BOOST_TEST(take().get() == 3);
    BOOST_TEST(size() == 1U);
    slow.open();
    BOOST_TEST(take().get() == 1);
    BOOST_CHECK_THROW(take(), std::logic_error);
}

BOOST_AUTO_TEST_CASE(polling_gives_nothing_until_a_task_ends_and_waits_its_whole_time) {
    busy_pool pool;
    add(pool.submit(returning(1)));
    for (const duration limit : no_time) BOOST_TEST(!poll(limit).has_value());
    BOOST_CHECK(time_of([&] { BOOST_TEST(!poll(10ms).has_value()); }) >= 10ms);
    pool.release_and_drain();
    BOOST_TEST(poll().value().get() == 1);
}

BOOST_AUTO_TEST_CASE(cancelled_tasks_are_delivered_too) {
    busy_pool pool;
    for (int i = 0; i < 2; ++i) add(pool.submit(returning(i)));
    cancel_all();
    for (int i = 0; i < 2; ++i) BOOST_TEST(take().error() == errc::cancelled);
}

BOOST_AUTO_TEST_CASE(destroying_one_leaves_its_tasks_alone) {
    busy_pool pool;
    completion_queue<int>().add(pool.submit(returning(1)));
    pool.release_and_drain();
    BOOST_TEST(pool.stats().completed == 2U);
}

BOOST_AUTO_TEST_CASE(several_takers_share_the_results) {
    thread_pool pool(2);
    for (int i = 1; i <= 1000; ++i) add(pool.submit(returning(i)));
    std::atomic<int> sum{0};
    const auto take_all = [&] {
        while (const auto next = poll(forever)) sum += next->get();
    };
    std::thread other(take_all);
    take_all();
    other.join();
    BOOST_TEST(sum.load() == 1000 * 1001 / 2);
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace
} // namespace bellows::test
