// How many threads a live pool has: the classic rule, the growth rules, declared blocking, and shrinking.

#include "support/busy_pool.hpp"

#include <atomic>
#include <string>
#include <thread>

namespace bellows::test {
namespace {

/// Lets time pass on the thread that would grow the pool, for tests that something does not happen.
void await_queued_for(const thread_pool& pool, duration time) {
    await([&] { return pool.stats().oldest_queued >= time || pool.stats().queued == 0; });
}

void compute_until(const std::function<bool()>& done) {
    while (!done()) {
    }
}

BOOST_FIXTURE_TEST_SUITE(the_classic_rule, latch)

BOOST_AUTO_TEST_CASE(no_thread_starts_before_there_is_work) {
    thread_pool pool(4);
    pool.wait_idle();
    pool.join();
    BOOST_TEST(pool.stats().largest_threads == 0U);
}

BOOST_AUTO_TEST_CASE(core_fills_then_the_queue_then_max_and_then_tasks_are_refused) {
    thread_pool pool(options{.core_threads = 2, .max_threads = 4, .capacity = 2});
    journal threads_and_queued;
    while (!pool.try_execute(holder()))
        threads_and_queued.add(std::to_string(pool.stats().threads) + '+' +
                               std::to_string(pool.stats().queued));
    BOOST_TEST(threads_and_queued.text() == "1+0 2+0 2+1 2+2 3+2 4+2");
    open();
}

BOOST_AUTO_TEST_CASE(below_core_each_task_gets_a_new_thread_though_others_are_idle) {
    thread_pool pool(3);
    for (std::size_t tasks = 1; tasks <= 5; ++tasks) {
        pool.submit(nothing).wait();
        BOOST_TEST(pool.stats().threads == std::min<std::size_t>(tasks, 3));
    }
}

BOOST_AUTO_TEST_CASE(a_thread_above_core_starts_with_the_task_that_found_the_queue_full) {
    journal ran;
    thread_pool pool(options{.core_threads = 1, .max_threads = 2, .capacity = 1});
    occupy(pool, *this);
    const future<void> queued = pool.submit(ran.entry("queued"));
    pool.execute(ran.entry("newcomer"));
    queued.wait();
    BOOST_TEST(ran.text() == "newcomer queued");
    open();
}

BOOST_AUTO_TEST_CASE(core_zero_serves_its_queue_with_one_thread) {
    thread_pool pool(options{.core_threads = 0, .max_threads = 4, .capacity = 100});
    for (int i = 0; i < 50; ++i) pool.execute(nothing);
    pool.wait_idle();
    BOOST_TEST(pool.stats().completed == 50U);
    BOOST_TEST(pool.stats().largest_threads == 1U);
}

BOOST_AUTO_TEST_CASE(prestarting_fills_up_to_core_and_follows_a_raised_core) {
    thread_pool pool(options{.core_threads = 3, .max_threads = 8});
    BOOST_TEST(pool.prestart_core_thread());
    BOOST_TEST(pool.stats().threads == 1U);
    BOOST_TEST(pool.prestart_core_threads() == 2U);
    BOOST_TEST(!pool.prestart_core_thread());
    BOOST_TEST(pool.prestart_core_threads() == 0U);
    pool.reconfigure({.core_threads = 5});
    BOOST_TEST(pool.prestart_core_threads() == 2U);
    BOOST_TEST(pool.stats().threads == 5U);
}

BOOST_AUTO_TEST_CASE(prestarting_does_nothing_after_shutdown) {
    thread_pool pool(2);
    pool.shutdown();
    BOOST_TEST(pool.prestart_core_threads() == 0U);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(growth_rules, latch)

BOOST_AUTO_TEST_CASE(by_default_an_unbounded_pool_grows_until_its_blocked_tasks_all_run) {
    thread_pool pool(options{.core_threads = 2, .max_threads = 128});
    occupy(pool, *this, 64);
    BOOST_TEST(pool.stats().threads < 128U);
    open();
}

BOOST_AUTO_TEST_CASE(when_stalled_grows_before_the_queue_is_full_and_stops_at_max) {
    thread_pool pool(
        options{.core_threads = 1, .max_threads = 5, .capacity = 100, .growth = growth_rule::when_stalled});
    for (int i = 0; i < 20; ++i) pool.execute(holder());
    await_arrivals(5);
    await_queued_for(pool, 20ms);
    BOOST_TEST(pool.stats().largest_threads == 5U);
    BOOST_TEST(pool.stats().queued == 15U);
    open();
}

BOOST_AUTO_TEST_CASE(when_full_leaves_tasks_queued_behind_blocked_workers) {
    for (const options& settings :
         {options{.core_threads = 1, .max_threads = 4, .growth = growth_rule::when_full},
          options{.core_threads = 1, .max_threads = 4, .capacity = 10}}) {
        latch held;
        thread_pool pool(settings);
        occupy(pool, held);
        pool.execute(nothing);
        await_queued_for(pool, 20ms);
        BOOST_TEST(pool.stats().threads == 1U);
        held.open();
    }
}

BOOST_AUTO_TEST_CASE(eager_starts_a_thread_at_once_and_queues_only_at_max) {
    thread_pool pool(
        options{.core_threads = 1, .max_threads = 3, .capacity = 1, .growth = growth_rule::eager});
    for (std::size_t tasks = 1; tasks <= 3; ++tasks) {
        pool.execute(holder());
        BOOST_TEST(pool.stats().threads == tasks);
    }
    BOOST_TEST(!pool.try_execute(nothing));
    BOOST_TEST(pool.try_execute(nothing) == errc::saturated);
    open();
}

BOOST_AUTO_TEST_CASE(eager_uses_an_idle_worker_before_a_new_thread) {
    thread_pool pool(options{.core_threads = 1, .max_threads = 8, .growth = growth_rule::eager});
    for (int i = 0; i < 1000; ++i) pool.submit(nothing).wait();
    BOOST_TEST(pool.stats().largest_threads == 1U);
}

BOOST_AUTO_TEST_CASE(stalled_handlers_reach_max_under_every_rule) {
    for (const growth_rule rule :
         {growth_rule::automatic, growth_rule::when_full, growth_rule::when_stalled, growth_rule::eager}) {
        latch held;
        thread_pool pool(options{.core_threads = 1, .max_threads = 4, .capacity = 10, .growth = rule});
        for (int i = 0; i < 6; ++i) post(pool, held.holder());
        held.await_arrivals(4);
        BOOST_TEST(pool.stats().threads == 4U);
        BOOST_TEST(pool.stats().queued_handlers == 2U);
        held.open();
    }
}

#if BELLOWS_TEST_PLATFORM_LINUX
BOOST_AUTO_TEST_CASE(work_that_waits_behind_computing_workers_starts_no_thread) {
    std::atomic<bool> done{false};
    thread_pool pool(options{.core_threads = 1, .max_threads = 8});
    pool.execute([&] {
        arrive();
        compute_until([&] { return done.load(); });
    });
    await_arrivals(1);
    pool.execute(nothing);
    post(pool, nothing);
    await_queued_for(pool, 50ms);
    BOOST_TEST(pool.stats().largest_threads == 1U);
    done = true;
}
#endif

BOOST_AUTO_TEST_SUITE_END()

// Nothing but the declaration can grow these pools: their queues are not full, and stalls do not count.
BOOST_FIXTURE_TEST_SUITE(declared_blocking, latch)

const options rigid{.core_threads = 1, .max_threads = 3, .growth = growth_rule::when_full};

std::function<void()> declared_holder(latch& held) {
    return [&held] {
        const blocking_scope outer;
        const blocking_scope nested;
        held.arrive_and_wait();
    };
}

BOOST_AUTO_TEST_CASE(a_declared_worker_is_replaced_within_max) {
    thread_pool pool(rigid);
    for (int i = 0; i < 5; ++i) pool.execute(declared_holder(*this));
    await_arrivals(3);
    BOOST_TEST(pool.stats().threads == 3U);
    BOOST_TEST(pool.stats().queued == 2U);
    open();
}

BOOST_AUTO_TEST_CASE(nested_scopes_bring_one_replacement_and_only_once_work_waits) {
    thread_pool pool(rigid);
    post(pool, declared_holder(*this));
    await_arrivals(1);
    BOOST_TEST(pool.stats().threads == 1U);
    occupy(pool, *this);
    pool.execute(nothing);
    await_queued_for(pool, 10ms);
    BOOST_TEST(pool.stats().threads == 2U);
    open();
}

BOOST_AUTO_TEST_CASE(a_scope_that_has_ended_or_is_outside_the_pool_brings_none) {
    thread_pool pool(rigid);
    const blocking_scope outside;
    pool.submit([] { const blocking_scope ended; }).wait();
    occupy(pool, *this);
    pool.execute(nothing);
    await_queued_for(pool, 10ms);
    BOOST_TEST(pool.stats().threads == 1U);
    open();
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(shrinking, latch)

BOOST_AUTO_TEST_CASE(idle_threads_leave_no_sooner_than_keep_alive_and_core_stays) {
    thread_pool pool(options{.core_threads = 2, .max_threads = 6, .keep_alive = 10ms, .capacity = 0});
    occupy(pool, *this, 6);
    const clock::time_point released = clock::now();
    open();
    await([&] { return pool.stats().threads < 6; });
    BOOST_CHECK(clock::now() - released >= 10ms);
    await_threads(pool, 2);
    BOOST_TEST(!pool.await_termination(30ms));
    BOOST_TEST(pool.stats().threads == 2U);
}

BOOST_AUTO_TEST_CASE(with_core_timeout_the_pool_empties_and_starts_again) {
    thread_pool pool(options{.core_threads = 3, .keep_alive = 1ms, .core_timeout = true});
    occupy(pool, *this, 3);
    open();
    await_threads(pool, 0);
    pool.submit(nothing).get();
    BOOST_TEST(pool.stats().completed == 4U);
}

BOOST_AUTO_TEST_CASE(a_trickle_of_work_does_not_keep_surplus_threads_alive) {
    thread_pool pool(
        options{.core_threads = 1, .max_threads = 8, .keep_alive = 20ms, .growth = growth_rule::eager});
    occupy(pool, *this, 8);
    open();
    await([&] {
        pool.submit(nothing).wait();
        return pool.stats().threads <= 2;
    });
    BOOST_TEST(pool.stats().largest_threads == 8U);
}

BOOST_AUTO_TEST_CASE(work_that_arrives_as_the_last_worker_times_out_is_not_stranded) {
    thread_pool pool(options{.core_threads = 0, .max_threads = 1, .keep_alive = 50us});
    for (std::size_t round = 1; round <= 400; ++round) {
        const std::function<void()> work = [this] { arrive(); };
        round % 2 == 0 ? pool.execute(work) : post(pool, work);
        await_arrivals(round);
        const clock::time_point aim = clock::now() + 1us * (round / 2);
        compute_until([&] { return clock::now() >= aim; });
    }
    BOOST_TEST(pool.stats().largest_threads == 1U);
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace
} // namespace bellows::test
