// lane::async_spawn: a whole coroutine as one task.

#include "support/asio_harness.hpp"

#include <bellows/lane.hpp>

#include <boost/asio/steady_timer.hpp>
#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>

namespace bellows::test {
namespace {

asio::awaitable<int> after_a_pause(body task) {
    co_await sleep(1ms);
    co_return task();
}

/// Suspends until it is cancelled. `frame` shows whether its frame still exists.
asio::awaitable<int> linger(latch& started, [[maybe_unused]] std::shared_ptr<int> frame = {}) {
    started.arrive();
    co_await sleep(1h);
    co_return 0;
}

/// A lane with one slot and room for one more task, and an event loop to call it from.
struct narrow_lane {
    latch started;
    outcome first;
    outcome second;
    std::shared_ptr<int> frame = std::make_shared<int>(0);
    asio::io_context io;
    std::optional<thread_pool> pool{std::in_place, 1};
    lane narrow = pool->make_lane({.max_running = 1, .capacity = 1});

    /// Makes `first` wait for a coroutine that is suspended in the slot.
    void occupy() {
        narrow.async_spawn(linger(started, frame), first.on(io));
        started.await_arrivals(1);
        pool->submit([] {}).get();
    }
};

BOOST_FIXTURE_TEST_SUITE(async_spawn, narrow_lane)

BOOST_AUTO_TEST_CASE(it_runs_on_the_pool_and_gives_its_value_or_exception_to_the_caller) {
    const body on_pool = [&] { return pool->get_executor().running_in_this_thread(); };
    narrow.async_spawn(after_a_pause(on_pool), first.on(io));
    narrow.async_spawn(after_a_pause(throwing()), second.on(io));
    run(io);
    BOOST_TEST(first.value == 1);
    BOOST_TEST(first.thread == std::this_thread::get_id());
    BOOST_TEST(holds<body_error>(second.failure));
    BOOST_TEST(narrow.stats().completed == 2U);
    BOOST_TEST(narrow.stats().failed == 1U);
}

BOOST_AUTO_TEST_CASE(it_is_awaited_by_default_and_may_return_nothing) {
    run(io, [&]() -> asio::awaitable<void> {
        co_await narrow.async_spawn(sleep(1ms));
        BOOST_TEST(narrow.stats().completed == 1U);
        BOOST_TEST(narrow.stats().active == 0U);
    });
}

BOOST_AUTO_TEST_CASE(a_suspended_coroutine_holds_its_slot_and_no_thread) {
    occupy();
    outcome third;
    narrow.async_spawn(after_a_pause(returning(2)), second.on(io));
    narrow.async_spawn(linger(started, frame), third.on(io));
    run_until(io, third);
    BOOST_TEST(third.error() == errc::saturated);
    BOOST_TEST(frame.use_count() == 2);
    BOOST_TEST(pool->submit(returning(1)).get() == 1);
    BOOST_TEST(narrow.stats().active == 1U);
    BOOST_TEST(narrow.stats().queued == 1U);

    first.signal.emit(asio::cancellation_type::terminal);
    run(io);
    BOOST_TEST(first.error() == errc::interrupted);
    BOOST_TEST(second.value == 2);
    BOOST_TEST(frame.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(a_queued_coroutine_that_is_cancelled_or_late_never_starts) {
    occupy();
    narrow.async_spawn(linger(started, frame), second.on(io));
    second.signal.emit(asio::cancellation_type::total);
    outcome late;
    narrow.async_spawn(linger(started, frame), {.max_wait = 1ms}, late.on(io));
    run_until(io, late);
    BOOST_TEST(second.error() == errc::cancelled);
    BOOST_TEST(late.error() == errc::expired);
    BOOST_TEST(started.arrivals() == 1U);
    BOOST_TEST(frame.use_count() == 2);
}

BOOST_AUTO_TEST_CASE(a_time_out_cancels_what_it_awaits) {
    for (const auto limit : {0ms, short_time}) {
        outcome result;
        narrow.async_spawn(linger(started, frame), {.timeout = limit}, result.on(io));
        run(io);
        BOOST_TEST(result.error() == errc::timed_out);
        BOOST_TEST(frame.use_count() == 1);
    }
}

BOOST_AUTO_TEST_CASE(an_abandoned_coroutine_keeps_its_slot_until_it_ends) {
    latch held;
    const auto stuck = [](body task) -> asio::awaitable<int> { co_return task(); };
    narrow.async_spawn(stuck(held_on(held)), {.on_timeout = timeout_mode::abandon}, first.on(io));
    held.await_arrivals(1);
    first.signal.emit(asio::cancellation_type::terminal);
    run(io);
    BOOST_TEST(first.error() == errc::interrupted);
    BOOST_TEST(narrow.stats().active == 1U);
    held.open();
    pool->join();
    BOOST_TEST(narrow.stats().active == 0U);
}

BOOST_AUTO_TEST_CASE(shutdown_lets_running_and_queued_coroutines_finish) {
    narrow.async_spawn(after_a_pause(returning(1)), first.on(io));
    narrow.async_spawn(after_a_pause(returning(2)), second.on(io));
    pool->shutdown();
    run(io);
    BOOST_TEST(first.value + second.value == 3);
    BOOST_TEST(pool->await_termination(failure_timeout));
}

BOOST_AUTO_TEST_CASE(stopping_the_pool_interrupts_it_and_hands_no_coroutine_back) {
    occupy();
    narrow.async_spawn(linger(started, frame), second.on(io));
    BOOST_TEST(pool->shutdown_now().empty());
    run(io);
    BOOST_TEST(first.error() == errc::interrupted);
    BOOST_TEST(second.error() == errc::shut_down);
    pool.reset();
    BOOST_TEST(frame.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(destroying_the_pool_interrupts_it_and_the_lane_then_refuses) {
    occupy();
    narrow.async_spawn(linger(started, frame), second.on(io));
    pool.reset();
    outcome late;
    narrow.async_spawn(linger(started, frame), late.on(io));
    run(io);
    BOOST_TEST(frame.use_count() == 1);
    BOOST_TEST(first.error() == errc::interrupted);
    BOOST_TEST(second.error() == errc::interrupted);
    BOOST_TEST(late.error() == errc::shut_down);
}

BOOST_AUTO_TEST_CASE(destroying_the_callers_context_ends_it_first) {
    {
        asio::io_context caller;
        narrow.async_spawn(linger(started, frame), first.on(caller));
        started.await_arrivals(1);
    }
    BOOST_TEST(frame.use_count() == 1);
    BOOST_TEST(narrow.stats().active == 0U);
    BOOST_TEST(!first.done());
}

BOOST_AUTO_TEST_CASE(cancellation_reaches_an_io_object_of_the_callers_context) {
    const auto await_timer = [](asio::io_context& owner, latch& waiting,
                                std::shared_ptr<int>) -> asio::awaitable<int> {
        asio::steady_timer timer(owner, 1h);
        waiting.arrive();
        co_await timer.async_wait(asio::use_awaitable);
        co_return 0;
    };
    narrow.async_spawn(await_timer(io, started, frame), first.on(io));
    started.await_arrivals(1);
    first.signal.emit(asio::cancellation_type::terminal);
    run(io);
    BOOST_TEST(first.error() == errc::interrupted);
    BOOST_TEST(frame.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(many_coroutines_keep_the_cap_while_cancellation_races_with_them) {
    std::array<outcome, 500> results;
    std::atomic<int> inside{0};
    std::atomic<int> over_cap{0};
    thread_pool wide(4);
    const lane capped = wide.make_lane({.max_running = 3});
    const auto visit = [&]() -> asio::awaitable<int> {
        over_cap += ++inside > 3;
        const std::shared_ptr<void> leave(nullptr, [&](void*) { --inside; });
        co_await sleep(0ms);
        co_return 1;
    };
    for (outcome& each : results) capped.async_spawn(visit(), each.on(io));
    for (std::size_t i = 0; i + 2 < results.size(); i += 3) {
        run_until(io, results[i]);
        results[i + 2].signal.emit(asio::cancellation_type::terminal);
    }
    run(io);
    BOOST_TEST(over_cap == 0);
    BOOST_TEST(std::ranges::all_of(results, [](const outcome& each) { return each.calls == 1; }));
    BOOST_TEST(capped.stats().outcomes() == results.size());
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace
} // namespace bellows::test
