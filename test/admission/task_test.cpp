// The life of one task: its deadlines, its stop token, its captures, and waiting for it on a worker.

#include "support/busy_pool.hpp"

#include <bellows/lane.hpp>

#include <atomic>
#include <memory>
#include <stop_token>
#include <vector>

namespace bellows::test {
namespace {

BOOST_FIXTURE_TEST_SUITE(deadlines, latch)

BOOST_AUTO_TEST_CASE(queued_tasks_expire_while_every_worker_is_held_and_free_their_places) {
    journal ran;
    busy_pool pool({.capacity = 1000});
    const clock::time_point start = clock::now();
    const future<void> first = pool.submit(ran.entry("expired"), {.max_wait = 10ms});
    for (int i = 1; i < 1000; ++i) pool.execute(ran.entry("expired"), {.max_wait = 10ms});
    BOOST_TEST(error_from(reading(first)) == errc::expired);
    BOOST_CHECK(clock::now() - start >= 10ms);
    await([&] { return pool.stats().expired == 1000; });
    for (int i = 0; i < 1000; ++i) pool.execute(nothing);
    pool.release_and_drain();
    BOOST_TEST(ran.text() == "");
}

BOOST_AUTO_TEST_CASE(a_task_that_meets_its_limits_is_unaffected) {
    thread_pool pool(1);
    const future<bool> stopped = pool.submit(&this_task::stop_requested, {.max_wait = 1h, .timeout = 1h});
    BOOST_TEST(!stopped.get());
    // Nothing is left to wait an hour for.
    pool.join();
}

BOOST_AUTO_TEST_CASE(a_time_out_counts_from_the_start_and_not_from_submission) {
    busy_pool pool;
    const future<void> result = pool.submit(until_stopped(*this), {.timeout = 5ms});
    BOOST_TEST(!result.wait_for(10ms));
    BOOST_CHECK(time_of([&] { pool.release(), result.wait(); }) >= 5ms);
    BOOST_TEST(result.error() == errc::timed_out);
    BOOST_TEST(pool.stats().timed_out == 1U);
}

BOOST_AUTO_TEST_CASE(a_time_out_waits_for_the_body_and_overrides_its_value) {
    latch started;
    thread_pool pool(1);
    const future<void> result =
        pool.submit([&] { until_stopped(started)(), arrive_and_wait(); }, {.timeout = 1ms});
    await_arrivals(1);
    BOOST_TEST(!result.ready());
    open();
    BOOST_TEST(error_from(reading(result)) == errc::timed_out);
}

BOOST_AUTO_TEST_CASE(an_abandoned_body_still_holds_its_thread_and_shows_in_the_stats) {
    thread_pool pool(one_thread({.capacity = 0}));
    const future<void> result =
        pool.submit(holder(), {.label = "lookup", .timeout = 5ms, .on_timeout = timeout_mode::abandon});
    BOOST_TEST(error_from(reading(result)) == errc::timed_out);
    BOOST_TEST(pool.try_execute(nothing) == errc::saturated);
    const running_task body = pool.stats().longest_running.at(0);
    BOOST_TEST(body.label == "lookup");
    BOOST_TEST(body.abandoned);
    BOOST_CHECK(body.age >= 5ms);
    open();
    pool.wait_idle();
    BOOST_TEST(result.error() == errc::timed_out);
    BOOST_TEST(is_balanced(pool.stats()));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(stop_tokens, latch)

BOOST_AUTO_TEST_CASE(a_task_may_take_its_token_as_an_argument) {
    thread_pool pool(1);
    BOOST_TEST(pool.submit([](const std::stop_token& stop) {
                       return stop.stop_possible() && stop == this_task::stop_token();
                   })
                   .get());
}

BOOST_AUTO_TEST_CASE(a_request_ends_with_its_task) {
    thread_pool pool(1);
    const future<void> cancelled = pool.submit(until_stopped(*this));
    await_arrivals(1);
    const future<bool> next_was_stopped = pool.submit(&this_task::stop_requested);
    cancelled.cancel();
    BOOST_TEST(!next_was_stopped.get());
}

BOOST_AUTO_TEST_CASE(a_request_made_beforehand_ends_every_sleep) {
    std::atomic<bool> slept{true};
    thread_pool pool(1);
    const future<void> result = pool.submit([&] {
        arrive_and_wait();
        slept = this_task::sleep_for(failure_timeout) || this_task::sleep_for(0s) ||
                this_task::sleep_until(clock::time_point::max());
    });
    await_arrivals(1);
    result.cancel();
    open();
    result.wait();
    BOOST_TEST(!slept.load());
}

BOOST_AUTO_TEST_CASE(a_handler_has_the_pools_token) {
    thread_pool pool(1);
    post(pool, until_stopped(*this));
    await_arrivals(1);
    pool.stop();
    BOOST_TEST(pool.await_termination(failure_timeout));
}

BOOST_AUTO_TEST_CASE(outside_a_pool_a_sleep_lasts_its_whole_time) {
    BOOST_TEST(!this_task::stop_token().stop_possible());
    BOOST_CHECK(time_of([] { BOOST_TEST(this_task::sleep_for(5ms)); }) >= 5ms);
}

BOOST_AUTO_TEST_CASE(a_stop_callback_may_call_the_pool) {
    error_code answer;
    thread_pool pool(1);
    pool.submit([&](const std::stop_token& stop) {
        const std::stop_callback on_stop(stop, [&] { answer = pool.try_execute(nothing); });
        arrive_and_wait();
    });
    await_arrivals(1);
    pool.stop();
    open();
    BOOST_TEST(answer == errc::shut_down);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(captures)

BOOST_AUTO_TEST_CASE(their_destructor_may_call_the_pool_however_the_task_ends) {
    const auto always = [](const task_info&) { return true; };
    const std::pair<const char*, std::function<void(busy_pool&)>> endings[] = {
        {"run", [](busy_pool& pool) { pool.release_and_drain(); }},
        {"evict", [](busy_pool& pool) { pool.execute(nothing); }},
        {"remove", [&](busy_pool& pool) { pool.remove_if(always); }},
        {"stop", [](busy_pool& pool) { pool.stop(); }},
        {"hand back", [](busy_pool& pool) { pool.shutdown_now(); }}};
    for (const auto& [name, end] : endings) {
        for (const queue_kind kind : {queue_kind::segmented, queue_kind::lockfree, queue_kind::priority}) {
            for (const bool is_awaited : {false, true}) {
                latch destroyed;
                busy_pool pool({.capacity = 1, .queue = kind, .on_saturation = discard_oldest_policy{}});
                std::function<void()> task = on_destruction([&] {
                    pool.try_execute(nothing);
                    pool.queued_tasks();
                    pool.stats();
                    destroyed.arrive();
                });
                future<void> kept;
                if (is_awaited)
                    kept = pool.submit(std::exchange(task, nullptr));
                else
                    pool.execute(std::exchange(task, nullptr));
                end(pool);
                BOOST_TEST(destroyed.arrivals() == 1U, name);
            }
        }
    }
}

BOOST_AUTO_TEST_CASE(those_of_an_expired_task_are_gone_before_the_pool_is_idle) {
    latch destroying;
    journal events;
    busy_pool pool;
    const future<void> expired = pool.submit(on_destruction([&] {
                                                 destroying.arrive_and_wait();
                                                 pool.execute(events.entry("follow-up"));
                                             }),
                                             {.max_wait = 1ms});
    destroying.await_arrivals(1);
    const std::jthread waiter([&] { pool.release_and_drain(), events.add("idle"); });
    BOOST_TEST(!expired.wait_for(10ms));
    destroying.open();
    await([&] { return events.text().ends_with("idle"); });
    BOOST_TEST(events.text() == "follow-up idle");
}

BOOST_AUTO_TEST_CASE(they_are_gone_before_the_result_is_visible) {
    thread_pool pool(2);
    const auto shared = std::make_shared<int>();
    long most_owners = 0;
    for (int i = 0; i < 1000; ++i) {
        const future<void> result = pool.submit([copy = shared] {});
        result.wait();
        most_owners = std::max(most_owners, shared.use_count());
    }
    BOOST_TEST(most_owners == 1);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(waiting_on_a_worker, journal)

BOOST_AUTO_TEST_CASE(the_worker_runs_the_awaited_child_and_no_other_task) {
    thread_pool pool(1);
    pool.execute([&] {
        pool.execute(entry("other"));
        pool.submit(entry("child")).get();
        add("parent");
    });
    pool.wait_idle();
    BOOST_TEST(text() == "child parent other");
    BOOST_TEST(is_balanced(pool.stats()));
}

int fibonacci(thread_pool& pool, int n) {
    if (n < 2) return n;
    const future<int> left = pool.submit([&pool, n] { return fibonacci(pool, n - 1); });
    return fibonacci(pool, n - 2) + left.get();
}

BOOST_AUTO_TEST_CASE(recursive_fork_and_join_finishes_on_any_size) {
    for (const std::size_t threads : {1U, 3U}) {
        thread_pool pool(threads);
        BOOST_TEST(fibonacci(pool, 18) == 2584);
    }
}

BOOST_AUTO_TEST_CASE(a_timed_wait_runs_nothing) {
    thread_pool pool(1);
    BOOST_TEST(!pool.submit([&] { return pool.submit(nothing).wait_for(2ms); }).get());
}

BOOST_AUTO_TEST_CASE(a_child_that_has_expired_is_not_run) {
    thread_pool pool(1);
    const auto parent = [&] { pool.submit(entry("child"), {.max_wait = 0s}).get(); };
    BOOST_TEST(error_from(reading(pool.submit(parent))) == errc::expired);
}

BOOST_AUTO_TEST_CASE(a_worker_of_another_pool_runs_nothing) {
    busy_pool pool;
    thread_pool other(1);
    const future<void> waiter = other.submit([&] { pool.submit(nothing).get(); });
    BOOST_TEST(!waiter.wait_for(10ms));
    pool.release();
    waiter.get();
}

BOOST_AUTO_TEST_CASE(the_only_worker_runs_a_scheduled_child_when_it_is_due) {
    thread_pool pool(1);
    pool.submit([&] { pool.schedule_after(2ms, entry("child")).get(); }).get();
    BOOST_TEST(text() == "child");
}

BOOST_AUTO_TEST_CASE(a_lanes_child_is_run_only_within_the_lanes_cap) {
    latch held;
    thread_pool pool(2);
    const lane narrow = pool.make_lane({.max_running = 1});
    occupy(narrow, held);
    const future<void> parent = pool.submit([&] { narrow.submit(entry("child")).get(); });
    BOOST_TEST(!parent.wait_for(10ms));
    held.open();
    parent.get();
    BOOST_TEST(text() == "child");
}

BOOST_AUTO_TEST_CASE(the_child_has_a_token_of_its_own_and_the_parents_comes_back) {
    latch started;
    thread_pool pool(1);
    const future<void> parent = pool.submit([&] {
        until_stopped(started)();
        add(pool.submit(&this_task::stop_requested).get() ? "child-stopped" : "child-free");
        add(this_task::stop_requested() ? "parent-stopped" : "parent-free");
    });
    started.await_arrivals(1);
    parent.cancel();
    parent.wait();
    BOOST_TEST(text() == "child-free parent-stopped");
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace
} // namespace bellows::test
