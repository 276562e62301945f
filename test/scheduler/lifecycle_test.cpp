// Each way to end or drain a pool, and what it does to the doors, to tasks and to handlers.

#include "support/busy_pool.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/steady_timer.hpp>

#include <atomic>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

namespace bellows::test {
namespace {

namespace asio = boost::asio;

/// A task or handler that offers itself again for as long as `again` is true.
void chain(thread_pool& pool, bool as_task, const std::function<bool()>& again) {
    const std::function<void()> link = [&pool, as_task, again] {
        if (again()) chain(pool, as_task, again);
    };
    as_task ? pool.execute(link) : post(pool, link);
}

BOOST_FIXTURE_TEST_SUITE(shutting_down, witnesses)

BOOST_AUTO_TEST_CASE(the_state_changes_at_once_and_termination_waits_for_accepted_work) {
    busy_pool pool({.on_terminated = events.entry("terminated")});
    pool.execute([&] { events.add(this_task::stop_requested() ? "stopped" : "task"); });
    BOOST_TEST(pool.state() == pool_state::running);
    pool.shutdown();
    BOOST_TEST(!pool.await_termination(1ms));
    BOOST_TEST(pool.state() == pool_state::shutdown);
    pool.release();
    BOOST_TEST(pool.await_termination(failure_timeout));
    BOOST_TEST(pool.state() == pool_state::terminated);
    BOOST_TEST(events.text() == "task terminated");
}

BOOST_AUTO_TEST_CASE(every_door_refuses_while_shutting_down_and_once_terminated) {
    busy_pool pool;
    pool.shutdown();
    for (int phase = 0; phase < 2; ++phase) {
        BOOST_TEST(pool.try_execute(nothing) == errc::shut_down);
        BOOST_TEST(error_from([&] { pool.execute(nothing); }) == errc::shut_down);
        BOOST_TEST(error_from([&] { pool.submit(nothing); }) == errc::shut_down);
        BOOST_TEST(error_from([&] { asio::post(pool.gate(), nothing); }) == errc::shut_down);
        pool.release();
        pool.await_termination();
    }
    BOOST_TEST(pool.stats().rejected_shut_down == 8U);
}

BOOST_AUTO_TEST_CASE(a_pool_with_no_worker_terminates_within_the_call) {
    thread_pool pool(options{.on_terminated = events.entry("terminated")});
    pool.shutdown();
    BOOST_TEST(events.text() == "terminated");
    BOOST_TEST(pool.state() == pool_state::terminated);
}

BOOST_AUTO_TEST_CASE(handlers_and_pending_timers_go_on_and_are_waited_for) {
    busy_pool pool;
    asio::steady_timer timer(pool, 5ms);
    timer.async_wait([&](error_code) { post(pool, events.entry("after-timer")); });
    pool.shutdown();
    post(pool, events.entry("late"));
    pool.release();
    pool.await_termination();
    BOOST_TEST(contains(events.text(), "after-timer"));
    BOOST_TEST(contains(events.text(), "late"));
}

BOOST_AUTO_TEST_CASE(states_only_advance_and_the_hook_fires_once) {
    {
        busy_pool pool({.on_terminated = events.entry("terminated")});
        pool.stop();
        pool.shutdown();
        BOOST_TEST(pool.state() == pool_state::stop);
        pool.release();
        pool.join();
        pool.shutdown();
        BOOST_TEST(pool.shutdown_now().empty());
        pool.join();
        pool.wait_idle();
        BOOST_TEST(pool.state() == pool_state::terminated);
    }
    BOOST_TEST(events.text() == "terminated");
}

BOOST_AUTO_TEST_CASE(awaiting_a_live_pool_gives_up_no_sooner_than_asked) {
    thread_pool pool(1);
    BOOST_CHECK(time_of([&] { BOOST_TEST(!pool.await_termination(10ms)); }) >= 10ms);
    for (const duration limit : no_time) BOOST_TEST(!pool.await_termination(limit));
}

BOOST_AUTO_TEST_CASE(a_task_may_shut_its_own_pool_down_or_stop_it) {
    for (const auto end : {&pool_control::shutdown, &pool_control::stop}) {
        thread_pool pool(2);
        pool.execute([&] { (pool.*end)(); });
        BOOST_TEST(pool.await_termination(failure_timeout));
    }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(stopping, witnesses)

BOOST_AUTO_TEST_CASE(running_tasks_are_asked_to_stop_and_only_they_count_as_completed) {
    thread_pool pool(2);
    pool.execute(until_stopped(held));
    const future<void> running = pool.submit(until_stopped(held));
    held.await_arrivals(2);
    for (int i = 0; i < 3; ++i) pool.execute(nothing);
    BOOST_TEST(pool.shutdown_now().size() == 3U);
    pool.await_termination();
    BOOST_TEST(!running.error());
    BOOST_TEST(pool.stats().completed == 2U);
    BOOST_TEST(pool.stats().stopped == 3U);
}

BOOST_AUTO_TEST_CASE(a_task_that_ignores_the_request_delays_termination) {
    busy_pool pool;
    pool.shutdown_now();
    BOOST_TEST(!pool.await_termination(5ms));
    BOOST_TEST(pool.state() == pool_state::stop);
    pool.release();
    BOOST_TEST(pool.await_termination(failure_timeout));
}

BOOST_AUTO_TEST_CASE(a_task_handed_back_outlives_its_pool_and_answers_its_waiter_whatever_is_done_with_it) {
    std::vector<future<void>> waiters;
    std::vector<task> left;
    {
        busy_pool pool;
        for (const char* name : {"run", "dropped", "cancelled"})
            waiters.push_back(pool.submit(events.entry(name)));
        waiters.push_back(pool.submit(throwing("awaited")));
        pool.execute(throwing("plain"));
        left = pool.shutdown_now();
    }
    BOOST_REQUIRE(left.size() == 5U);
    BOOST_TEST(!waiters[0].ready());
    left[0]();
    waiters[0].get();
    BOOST_CHECK_THROW(left[0](), std::bad_function_call);

    left[1] = task();
    BOOST_TEST(waiters[1].error() == errc::shut_down);
    BOOST_TEST(waiters[2].cancel());
    left[2]();
    BOOST_TEST(events.text() == "run");

    left[3]();
    BOOST_TEST(message_from(reading(waiters[3])) == "awaited");
    BOOST_TEST(message_from(std::ref(left[4])) == "plain");
}

BOOST_AUTO_TEST_CASE(a_task_handed_back_can_be_offered_to_another_pool) {
    busy_pool first;
    thread_pool second(1);
    const future<void> waiter = first.submit(events.entry("ran"));
    for (task& each : first.shutdown_now()) second.execute(std::move(each));
    waiter.get();
    BOOST_TEST(events.text() == "ran");
}

BOOST_AUTO_TEST_CASE(stop_fails_the_queued_tasks_at_once) {
    busy_pool pool;
    const future<void> queued = pool.submit(nothing);
    pool.execute(on_destruction(events.entry("destroyed")));
    pool.stop();
    BOOST_TEST(queued.error() == errc::shut_down);
    BOOST_TEST(events.text() == "destroyed");
}

BOOST_AUTO_TEST_CASE(handlers_do_not_run_and_are_destroyed_with_the_pool) {
    {
        busy_pool pool;
        post(pool, events.entry("ran"));
        post(pool, on_destruction(events.entry("destroyed")));
        const auto guard = make_work_guard(pool);
        pool.stop();
        pool.release();
        pool.join();
        BOOST_TEST(events.text() == "");
    }
    BOOST_TEST(events.text() == "destroyed");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(draining, witnesses)

BOOST_AUTO_TEST_CASE(join_keeps_the_doors_open_until_nothing_is_left) {
    int links = 0;
    thread_pool pool(2);
    chain(pool, true, [&] { return ++links < 2000; });
    pool.join();
    BOOST_TEST(links == 2000);
    BOOST_TEST(pool.state() == pool_state::terminated);
    BOOST_TEST(pool.try_execute(nothing) == errc::shut_down);
}

BOOST_AUTO_TEST_CASE(several_threads_may_join_at_once_and_all_wait_for_outstanding_work) {
    thread_pool pool(1);
    auto guard = make_work_guard(pool);
    {
        const std::jthread joins([&] { pool.join(), events.add("joined"); });
        const std::jthread waits([&] { pool.wait(), events.add("joined"); });
        BOOST_TEST(!pool.await_termination(5ms));
        pool.execute(events.entry("task"));
        guard.reset();
    }
    BOOST_TEST(events.text() == "task joined joined");
}

BOOST_AUTO_TEST_CASE(wait_idle_runs_what_is_queued_and_leaves_the_pool_usable) {
    thread_pool pool(2);
    for (const bool as_task : {true, false, true}) {
        int links = 0;
        chain(pool, as_task, [&] { return ++links < 500; });
        pool.wait_idle();
        BOOST_TEST(links == 500);
    }
    BOOST_TEST(pool.state() == pool_state::running);
}

BOOST_AUTO_TEST_CASE(wait_idle_ignores_pending_timers_guards_and_jobs_not_yet_due) {
    thread_pool pool(1);
    const auto guard = make_work_guard(pool);
    asio::steady_timer timer(pool, 1h);
    timer.async_wait([](error_code) {});
    const future<void> later = pool.schedule_after(1h, nothing);
    pool.wait_idle();
    BOOST_TEST(!later.ready());
}

BOOST_AUTO_TEST_CASE(a_wait_for_the_pool_from_inside_it_fails_and_changes_nothing) {
    thread_pool pool(1);
    const std::function<void()> waits[] = {[&] { pool.join(); }, [&] { pool.wait_idle(); },
                                           [&] { pool.await_termination(); }};
    for (const std::function<void()>& wait : waits)
        BOOST_CHECK(error_from(reading(pool.submit(wait))) ==
                    boost::system::errc::resource_deadlock_would_occur);
    pool.wait_idle();
    BOOST_TEST(pool.state() == pool_state::running);
}

BOOST_AUTO_TEST_CASE(neither_tasks_nor_handlers_starve_the_other_kind) {
    for (const bool flood_of_tasks : {true, false}) {
        std::atomic<bool> other_ran{false};
        busy_pool pool;
        for (int i = 0; i < 10; ++i) chain(pool, flood_of_tasks, [&] { return !other_ran; });
        chain(pool, !flood_of_tasks, [&] { return other_ran.exchange(true); });
        pool.release();
        await([&] { return other_ran.load(); });
        pool.wait_idle();
        BOOST_TEST(pool.stats().queued + pool.stats().queued_handlers == 0U);
    }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(attaching, witnesses)

BOOST_AUTO_TEST_CASE(a_pool_of_size_zero_runs_its_work_on_the_attached_thread) {
    thread_pool pool(0);
    const auto where = pool.submit([] { return std::this_thread::get_id(); });
    pool.join();
    BOOST_TEST(!where.ready());
    pool.attach();
    BOOST_CHECK(where.get() == std::this_thread::get_id());
    BOOST_TEST(pool.state() == pool_state::terminated);
}

BOOST_AUTO_TEST_CASE(an_attached_thread_works_beyond_max_until_the_pool_stops) {
    busy_pool pool;
    std::thread attached([&] { pool.attach(); });
    pool.submit(nothing).get();
    BOOST_TEST(pool.stats().threads == 2U);
    pool.stop();
    attached.join();
    BOOST_TEST(pool.stats().threads == 1U);
}

BOOST_AUTO_TEST_CASE(attaching_to_a_terminated_pool_returns_at_once) {
    thread_pool pool(1);
    pool.join();
    pool.attach();
    BOOST_TEST(pool.stats().largest_threads == 0U);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(destroying, witnesses)

BOOST_AUTO_TEST_CASE(accepted_tasks_run_with_stop_requested_and_queued_handlers_run) {
    {
        thread_pool pool(1);
        pool.execute(until_stopped(held));
        pool.execute(
            [&](const std::stop_token& stop) { events.add(stop.stop_requested() ? "stopped" : "not"); });
        pool.execute([&] { events.add(pool.try_execute(nothing) == errc::shut_down ? "closed" : "open"); });
        post(pool, [&] { held.arrive(); });
    }
    BOOST_TEST(events.text() == "stopped closed");
    BOOST_TEST(held.arrivals() == 2U);
}

BOOST_AUTO_TEST_CASE(accepted_tasks_run_even_if_no_thread_was_ever_attached) {
    thread_pool(0).execute(events.entry("ran"));
    BOOST_TEST(events.text() == "ran");
}

BOOST_AUTO_TEST_CASE(endless_reposting_and_pending_timers_are_not_waited_for) {
    {
        thread_pool pool(2);
        chain(pool, false, [] { return true; });
        const auto timer = std::make_shared<asio::steady_timer>(pool, 1h);
        timer->async_wait([timer, captures = on_destruction(events.entry("destroyed"))](error_code) {});
    }
    BOOST_TEST(events.text() == "destroyed");
}

BOOST_AUTO_TEST_CASE(a_task_or_a_handler_may_drop_the_last_reference_to_its_pool) {
    for (const bool as_task : {true, false}) {
        journal order;
        latch dropped;
        auto pool = std::make_shared<thread_pool>(one_thread({.on_terminated = order.entry("terminated")}));
        latch start;
        const std::function<void()> drop = [&] {
            start.arrive_and_wait();
            pool.reset();
            dropped.arrive();
        };
        thread_pool& alive = *pool;
        as_task ? alive.execute(drop) : post(alive, drop);
        start.await_arrivals(1);
        alive.execute(order.entry("queued"));
        start.open();
        dropped.await_arrivals(1);
        BOOST_TEST(order.text() == "queued terminated");
    }
}

BOOST_AUTO_TEST_CASE(the_captures_of_a_task_may_hold_the_last_reference_to_its_pool) {
    for (const bool is_awaited : {true, false}) {
        latch start;
        latch destroyed;
        std::shared_ptr<thread_pool> pool(new thread_pool(2), [&](const thread_pool* doomed) {
            delete doomed;
            destroyed.arrive();
        });
        std::function<void()> owner = [&start, pool] { start.arrive_and_wait(); };
        future<void> result;
        if (is_awaited)
            result = pool->submit(std::exchange(owner, nullptr));
        else
            pool->execute(std::exchange(owner, nullptr));
        pool.reset();
        start.open();
        destroyed.await_arrivals(1);
        if (is_awaited) BOOST_TEST(!error_from(reading(result)));
    }
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace
} // namespace bellows::test
