// Offloads when the pool is full or stuck: refusal, suspension, deadlines and cancellation.

#include "support/asio_harness.hpp"

#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

namespace bellows::test {
namespace {

using asio::cancellation_type;
using asio::experimental::awaitable_operators::operator||;

template <class Outcomes>
auto count_of(const Outcomes& outcomes, error_code error) {
    return std::ranges::count_if(
        outcomes, [&](const outcome& each) { return each.calls == 1 && each.error() == error; });
}

BOOST_AUTO_TEST_SUITE(offload_overload)

BOOST_AUTO_TEST_CASE(exactly_the_excess_is_refused) {
    latch held;
    std::array<outcome, 10> results;
    asio::io_context io;
    thread_pool pool({.core_threads = 2, .max_threads = 2, .capacity = 3});
    for (outcome& each : results) pool.async_submit(held_on(held), each.on(io));
    BOOST_TEST(std::ranges::none_of(results, &outcome::done));
    io.poll();
    BOOST_TEST(count_of(results, errc::saturated) == 5);
    BOOST_TEST(holds<rejected_execution>(results.back().failure));
    held.open();
    run(io);
    BOOST_TEST(count_of(results, {}) == 5);
}

BOOST_AUTO_TEST_CASE(no_policy_runs_a_body_on_the_event_loop_or_loses_a_completion) {
    struct row {
        saturation_policy policy;
        int ran;
        error_code others;
    };
    for (const row& expected :
         {row{abort_policy{}, 2, errc::saturated}, row{caller_runs_policy{}, 10, errc::saturated},
          row{discard_policy{}, 2, errc::saturated}, row{discard_oldest_policy{}, 2, errc::evicted},
          row{block_policy{}, 10, errc::saturated}}) {
        latch held;
        std::array<outcome, 10> results;
        asio::io_context io;
        thread_pool pool(one_thread(2, expected.policy));
        occupy(pool, held);
        const body on_worker = [&] { return pool.get_executor().running_in_this_thread(); };
        asio::post(io, [&] {
            for (outcome& each : results) pool.async_submit(on_worker, each.on(io));
            held.open();
        });
        run(io);
        BOOST_TEST(std::ranges::count(results, 1, &outcome::value) == expected.ran);
        BOOST_TEST(count_of(results, expected.others) == 10 - expected.ran);
    }
}

BOOST_AUTO_TEST_CASE(the_event_loop_goes_on_with_every_worker_stuck) {
    latch held;
    outcome suspended;
    outcome health;
    asio::io_context io;
    thread_pool pool(one_thread(1, block_policy{}));
    saturate(pool, held);
    asio::post(io, [&] { pool.async_submit(returning(1), suspended.on(io)); });
    const auto answer = []() -> asio::awaitable<int> {
        co_await sleep(1ms);
        co_return 200;
    };
    spawn(answer(), health.on(io));
    run_until(io, health);
    BOOST_TEST(health.value == 200);
    BOOST_TEST(!suspended.done());
    held.open();
}

BOOST_AUTO_TEST_CASE(what_the_policy_throws_reaches_the_handler) {
    latch held;
    outcome result;
    asio::io_context io;
    thread_pool pool(one_thread(1, [](const saturation&) -> verdict { throw body_error(); }));
    saturate(pool, held);
    pool.async_submit(returning(1), result.on(io));
    run(io);
    BOOST_TEST(holds<body_error>(result.failure));
    held.open();
}

BOOST_AUTO_TEST_CASE(suspended_callers_start_in_order_up_to_max_waiters) {
    for (const saturation_policy& policy :
         std::vector<saturation_policy>{caller_runs_policy{}, block_policy{}}) {
        for (const std::size_t capacity : {0U, 2U}) {
            latch held;
            std::array<outcome, 8> results;
            asio::io_context io;
            options settings = one_thread(capacity, policy);
            settings.max_waiters = 5;
            thread_pool pool(settings);
            saturate(pool, held);
            int started = 0;
            for (outcome& each : results) pool.async_submit(body([&] { return ++started; }), each.on(io));
            BOOST_TEST(pool.stats().waiters == 5U);
            held.open();
            run(io);
            for (std::size_t i = 0; i < 5; ++i) BOOST_TEST(results[i].value == static_cast<int>(i) + 1);
            BOOST_TEST(count_of(results, errc::saturated) == 3);
        }
    }
}

BOOST_AUTO_TEST_CASE(a_suspended_caller_leaves_the_line_when_cancelled_or_late) {
    latch held;
    outcome cancelled;
    outcome late;
    outcome patient;
    asio::io_context io;
    thread_pool pool(one_thread(1, caller_runs_policy{}));
    saturate(pool, held);
    pool.async_submit(returning(1), cancelled.on(io));
    pool.async_submit(returning(2), {.max_wait = short_time}, late.on(io));
    pool.async_submit(returning(3), patient.on(io));
    cancelled.signal.emit(cancellation_type::total);
    run_until(io, cancelled);
    run_until(io, late);
    BOOST_TEST(cancelled.error() == errc::cancelled);
    BOOST_TEST(late.error() == errc::expired);
    BOOST_TEST(pool.stats().waiters == 1U);
    held.open();
    run(io);
    BOOST_TEST(patient.value == 3);
}

BOOST_AUTO_TEST_CASE(a_suspended_caller_is_refused_after_the_policys_time_out) {
    latch held;
    outcome result;
    asio::io_context io;
    thread_pool pool(one_thread(1, block_policy{short_time}));
    saturate(pool, held);
    const auto start = clock::now();
    pool.async_submit(returning(1), result.on(io));
    run(io);
    BOOST_TEST((clock::now() - start >= short_time));
    BOOST_TEST(result.error() == errc::saturated);
    held.open();
}

BOOST_AUTO_TEST_CASE(a_suspended_caller_is_refused_by_shutdown) {
    latch held;
    outcome result;
    asio::io_context io;
    thread_pool pool(one_thread(1, block_policy{}));
    saturate(pool, held);
    pool.async_submit(returning(1), result.on(io));
    pool.shutdown();
    run(io);
    BOOST_TEST(result.error() == errc::shut_down);
    held.open();
}

BOOST_AUTO_TEST_CASE(stop_and_shutdown_now_resume_every_queued_caller) {
    for (const bool hands_back : {false, true}) {
        latch held;
        std::array<outcome, 100> results;
        asio::io_context io;
        thread_pool pool(1);
        occupy(pool, held);
        for (outcome& each : results) pool.async_submit(returning(1), each.on(io));
        if (hands_back)
            BOOST_TEST(pool.shutdown_now().size() == results.size());
        else
            pool.stop();
        run(io);
        BOOST_TEST(std::ranges::count(results, make_error_code(errc::shut_down), &outcome::error) == 100);
        held.open();
    }
}

BOOST_AUTO_TEST_CASE(a_lone_sequential_caller_is_never_refused_by_a_hand_off) {
    asio::io_context io;
    thread_pool pool(one_thread(0));
    const body task = returning(1);
    run(io, [&]() -> asio::awaitable<void> {
        int ran = 0;
        for (int i = 0; i < 2000; ++i) ran += co_await pool.async_submit(task);
        BOOST_TEST(ran == 2000);
    });
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(offload_deadlines)

BOOST_AUTO_TEST_CASE(a_full_queue_expires_while_the_workers_are_held) {
    latch held;
    std::vector<outcome> results(1000);
    const auto runs = std::make_shared<int>(0);
    asio::io_context io;
    thread_pool pool(one_thread(results.size()));
    occupy(pool, held);
    const auto start = clock::now();
    for (outcome& each : results)
        pool.async_submit(body([runs] { return ++*runs; }), {.max_wait = 50ms}, each.on(io));
    run(io);
    BOOST_TEST((clock::now() - start >= 50ms));
    BOOST_TEST(count_of(results, errc::expired) == 1000);
    BOOST_TEST((results[0].error() == condition::not_started));
    BOOST_TEST(runs.use_count() == 1);
    BOOST_TEST(pool.stats().queued == 0U);
    BOOST_TEST(!pool.try_execute([] {}));
    held.open();
    pool.join();
    BOOST_TEST(*runs == 0);
}

BOOST_AUTO_TEST_CASE(a_time_out_asks_for_stop_and_waits_for_the_body) {
    latch asked;
    outcome result;
    asio::io_context io;
    thread_pool pool(1);
    const body lingering = [&] {
        await([] { return this_task::stop_requested(); });
        asked.arrive_and_wait();
        return 1;
    };
    pool.async_submit(lingering, {.timeout = 1ms}, result.on(io));
    asked.await_arrivals(1);
    io.run_for(short_time);
    BOOST_TEST(!result.done());
    asked.open();
    run(io);
    BOOST_TEST(result.error() == errc::timed_out);
    BOOST_TEST((result.error() != condition::not_started));
    BOOST_TEST(result.value == 0);
}

/// Whether a task may run for longer than its `max_wait`, and the next wait for longer than its `timeout`.
bool each_outlasts_the_other_limit(std::chrono::milliseconds limit) {
    latch running;
    outcome queued_long;
    outcome ran_long;
    asio::io_context io;
    thread_pool pool(1);
    pool.async_submit(held_on(running), {.max_wait = limit}, ran_long.on(io));
    await([&] { return running.arrivals() + pool.stats().expired == 1; });
    pool.async_submit(returning(2), {.timeout = limit}, queued_long.on(io));
    io.run_for(2 * limit);
    running.open();
    run(io);
    return ran_long.value == 1 && queued_long.value == 2;
}

BOOST_AUTO_TEST_CASE(a_time_out_counts_from_the_start_and_max_wait_ends_there) {
    // A slow machine may miss a short limit in earnest. Only a fault misses them all.
    for (auto limit = short_time; !each_outlasts_the_other_limit(limit); limit *= 2)
        BOOST_REQUIRE(limit < failure_timeout / 8);
}

BOOST_AUTO_TEST_CASE(an_abandoned_body_outlives_its_caller_and_its_result_is_destroyed) {
    latch held;
    bool saw_stop = false;
    const auto late_result = std::make_shared<int>(0);
    thread_pool pool(one_thread(1));
    {
        asio::io_context io;
        const auto lookup = [&](const std::stop_token& stop) {
            held.arrive_and_wait();
            saw_stop = stop.stop_requested();
            return late_result;
        };
        run(io, [&]() -> asio::awaitable<void> {
            const auto found = co_await pool.async_try_submit(
                lookup, {.timeout = short_time, .on_timeout = timeout_mode::abandon});
            BOOST_TEST(found.error() == errc::timed_out);
        });
    }
    held.open();
    pool.join();
    BOOST_TEST(saw_stop);
    BOOST_TEST(late_result.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(an_exception_does_not_wait_for_the_time_out) {
    outcome result;
    asio::io_context io;
    thread_pool pool(1);
    pool.async_submit(throwing(), {.max_wait = 1h, .timeout = 1h}, result.on(io));
    run(io);
    BOOST_TEST(holds<body_error>(result.failure));
    pool.shutdown();
    BOOST_TEST(pool.await_termination(failure_timeout));
}

/// The index of the winner of `async_submit || timer`.
asio::awaitable<int> race_with_timer(thread_pool& pool, body task, task_options options,
                                     std::chrono::nanoseconds time) {
    const auto winner = co_await (pool.async_submit(task, options) || sleep(time));
    co_return static_cast<int>(winner.index());
}

BOOST_AUTO_TEST_CASE(a_timer_that_wins_a_race_cancels_the_queued_task) {
    latch held;
    outcome winner;
    asio::io_context io;
    thread_pool pool(1);
    occupy(pool, held);
    spawn(race_with_timer(pool, returning(0), {}, 1ms), winner.on(io));
    run(io);
    BOOST_TEST(winner.value == 1);
    BOOST_TEST(pool.stats().cancelled == 1U);
    BOOST_TEST(pool.stats().queued == 0U);
    held.open();
}

BOOST_AUTO_TEST_CASE(a_timer_that_wins_a_race_need_not_wait_for_an_abandoned_body) {
    latch held;
    outcome winner;
    asio::io_context io;
    thread_pool pool(1);
    spawn(race_with_timer(pool, held_on(held), {.on_timeout = timeout_mode::abandon}, short_time),
          winner.on(io));
    run(io);
    BOOST_TEST(winner.value == 1);
    held.open();
}

BOOST_AUTO_TEST_CASE(a_task_that_wins_a_race_cancels_the_timer) {
    outcome winner;
    asio::io_context io;
    thread_pool pool(1);
    spawn(race_with_timer(pool, returning(0), {}, 1h), winner.on(io));
    run(io);
    BOOST_TEST(!winner.failure);
    BOOST_TEST(winner.value == 0);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(offload_cancellation)

BOOST_AUTO_TEST_CASE(every_type_ends_a_queued_task_and_frees_its_place_and_captures) {
    latch held;
    asio::io_context io;
    thread_pool pool(one_thread(1));
    occupy(pool, held);
    for (const auto type :
         {cancellation_type::terminal, cancellation_type::partial, cancellation_type::total}) {
        outcome result;
        const auto capture = std::make_shared<int>(0);
        pool.async_submit(body([capture] { return *capture; }), result.on(io));
        result.signal.emit(cancellation_type::none);
        BOOST_TEST(capture.use_count() == 2);
        result.signal.emit(type);
        BOOST_TEST(capture.use_count() == 1);
        BOOST_TEST(!result.done());
        run(io);
        BOOST_TEST(result.error() == errc::cancelled);
        BOOST_TEST(!result.signal.slot().has_handler());
    }
    held.open();
}

BOOST_AUTO_TEST_CASE(partial_and_total_leave_a_running_task_alone) {
    latch held;
    outcome result;
    asio::io_context io;
    thread_pool pool(1);
    pool.async_submit(held_on(held), result.on(io));
    held.await_arrivals(1);
    result.signal.emit(cancellation_type::partial | cancellation_type::total);
    held.open();
    run(io);
    BOOST_TEST(result.value == 1);
}

BOOST_AUTO_TEST_CASE(terminal_asks_a_running_task_to_stop) {
    latch started;
    outcome result;
    asio::io_context io;
    thread_pool pool(1);
    pool.async_submit(returning(1, until_stopped(started)), result.on(io));
    started.await_arrivals(1);
    result.signal.emit(cancellation_type::terminal);
    run(io);
    BOOST_TEST(result.error() == errc::interrupted);
}

BOOST_AUTO_TEST_CASE(cancelling_as_the_task_finishes_gives_one_true_outcome) {
    constexpr int rounds = 100'000;
    constexpr int batch = 50;
    asio::io_context io;
    thread_pool pool(2);
    int wrong = 0;
    for (int round = 0; round < rounds; round += batch) {
        std::array<outcome, batch> results;
        std::array<bool, batch> ran{};
        for (std::size_t i = 0; i < batch; ++i) {
            pool.async_submit(body([&flag = ran[i]] { return flag = true; }), results[i].on(io));
            // The lag varies, so that the cancellation meets each phase of the task.
            const auto lag = static_cast<std::size_t>(round / batch % 8);
            if (i >= lag) results[i - lag].signal.emit(cancellation_type::terminal);
        }
        run(io);
        for (std::size_t i = 0; i < batch; ++i)
            wrong += results[i].calls != 1 || ran[i] == (results[i].error() == errc::cancelled);
    }
    BOOST_TEST(wrong == 0);
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace
} // namespace bellows::test
