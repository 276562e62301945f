// The asynchronous doors as Asio operations: completion tokens, results and associated characteristics.

#include "counting_allocator.hpp"
#include "support/asio_harness.hpp"

#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/as_tuple.hpp>
#include <boost/asio/bind_allocator.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/spawn.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/test/unit_test.hpp>
#include <boost/version.hpp>

#if BOOST_VERSION >= 108600
#include <boost/asio/cancel_after.hpp>
#endif

#include <memory>
#include <string>
#include <vector>

namespace bellows::test {
namespace {

using boost::system::result;

BOOST_AUTO_TEST_SUITE(completion_tokens)

BOOST_AUTO_TEST_CASE(a_callback_follows_its_task_on_the_worker_before_join_returns) {
    outcome done;
    std::thread::id worker;
    thread_pool pool(2);
    const body task = [&] {
        worker = std::this_thread::get_id();
        return 5;
    };
    pool.async_submit(task, done.callback());
    pool.join();
    BOOST_TEST(done.value == 5);
    BOOST_TEST(done.thread == worker);
}

BOOST_AUTO_TEST_CASE(a_refused_callback_runs_neither_inline_nor_on_the_stuck_pool) {
    latch held;
    outcome done;
    thread_pool pool(one_thread(1));
    saturate(pool, held);
    const body task = returning(1);
    pool.async_submit(task, done.callback());
    await([&] { return done.done(); });
    BOOST_TEST(done.error() == errc::saturated);
    BOOST_TEST(done.thread != std::this_thread::get_id());
    held.open();
}

BOOST_AUTO_TEST_CASE(use_future_gives_the_value_the_exception_or_the_refusal) {
    thread_pool pool(1);
    BOOST_TEST(pool.async_submit(returning(3), asio::use_future).get() == 3);
    BOOST_CHECK_THROW(pool.async_submit(throwing(), asio::use_future).get(), body_error);
    pool.shutdown();
    BOOST_CHECK_THROW(pool.async_submit(returning(3), asio::use_future).get(), rejected_execution);
}

BOOST_AUTO_TEST_CASE(the_default_token_is_awaited) {
    asio::io_context io;
    thread_pool pool(1);
    run(io, [&]() -> asio::awaitable<void> {
        int written = 0;
        const int value = co_await pool.async_submit([] { return 4; });
        co_await pool.async_submit([&](const std::stop_token& stop) { written = stop.stop_possible(); },
                                   {.label = "write"});
        BOOST_TEST(value == 4);
        BOOST_TEST(written == 1);
    });
}

BOOST_AUTO_TEST_CASE(as_tuple_gives_the_exception_as_a_value) {
    asio::io_context io;
    thread_pool pool(1);
    const body task = throwing();
    run(io, [&]() -> asio::awaitable<void> {
        const auto [failure, value] = co_await pool.async_submit(task, asio::as_tuple(asio::use_awaitable));
        BOOST_TEST(holds<body_error>(failure));
        BOOST_TEST(value == 0);
    });
}

BOOST_AUTO_TEST_CASE(yield_context_returns_or_throws) {
    asio::io_context io;
    thread_pool pool(1);
    int value = 0;
    std::exception_ptr escaped;
    asio::spawn(
        io.get_executor(),
        [&](const asio::yield_context& yield) {
            pool.async_submit(std::function<void()>([] {}), yield);
            value = pool.async_submit(returning(6), yield);
            pool.async_submit(throwing(), yield);
        },
        [&](std::exception_ptr thrown) { escaped = std::move(thrown); });
    run(io);
    BOOST_TEST(value == 6);
    BOOST_TEST(holds<body_error>(escaped));
}

BOOST_AUTO_TEST_CASE(deferred_offers_nothing_until_it_is_launched) {
    outcome done;
    asio::io_context io;
    thread_pool pool(1);
    const body task = returning(8);
    auto operation = pool.async_submit(task, asio::deferred);
    BOOST_TEST(pool.stats().submitted == 0U);
    std::move(operation)(done.on(io));
    run(io);
    BOOST_TEST(done.value == 8);
}

BOOST_AUTO_TEST_CASE(an_erased_handler_keeps_its_executor_and_its_slot) {
    using erased = asio::any_completion_handler<void(std::exception_ptr, int)>;
    latch held;
    outcome ran;
    outcome cancelled;
    asio::io_context io;
    thread_pool pool(1);
    occupy(pool, held);
    pool.async_submit(returning(9), erased(ran.on(io)));
    pool.async_submit(returning(9), erased(cancelled.on(io)));
    cancelled.signal.emit(asio::cancellation_type::terminal);
    held.open();
    run(io);
    BOOST_TEST(ran.value == 9);
    BOOST_TEST(ran.thread == std::this_thread::get_id());
    BOOST_TEST(cancelled.error() == errc::cancelled);
}

#if BOOST_VERSION >= 108600

BOOST_AUTO_TEST_CASE(cancel_after_fires_with_every_worker_stuck) {
    latch held;
    asio::io_context io;
    thread_pool pool(1);
    occupy(pool, held);
    const body task = returning(1);
    run(io, [&]() -> asio::awaitable<void> {
        const auto [failure, value] =
            co_await pool.async_submit(task, asio::cancel_after(short_time, asio::as_tuple(asio::deferred)));
        BOOST_TEST(code_of(failure) == errc::cancelled);
        held.open();
        const int in_time = co_await pool.async_submit(task, asio::cancel_after(1h, asio::use_awaitable));
        BOOST_TEST(in_time == 1);
    });
}

#endif

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(offload_associations)

/// Counts the outcomes after which the coroutine was back on its strand.
asio::awaitable<int> offload_every_outcome(thread_pool& pool, std::function<bool()> at_home) {
    latch started;
    const body away = [&] { return pool.get_executor().running_in_this_thread() && !at_home(); };
    const body throws = throwing();
    const body slow = returning(1, until_stopped(started));
    const auto token = asio::as_tuple(asio::use_awaitable);
    const task_options brief{.timeout = 1ms};

    const auto value = co_await pool.async_submit(away, token);
    int at_home_after = at_home() && std::get<1>(value) == 1;
    const auto thrown = co_await pool.async_submit(throws, token);
    at_home_after += at_home() && holds<body_error>(std::get<0>(thrown));
    const auto late = co_await pool.async_submit(slow, brief, token);
    at_home_after += at_home() && code_of(std::get<0>(late)) == errc::timed_out;
    pool.shutdown();
    const auto refused = co_await pool.async_submit(away, token);
    co_return at_home_after + (at_home() && code_of(std::get<0>(refused)) == errc::shut_down);
}

BOOST_AUTO_TEST_CASE(the_caller_resumes_on_its_strand_after_value_throw_time_out_and_refusal) {
    outcome done;
    asio::io_context io;
    thread_pool pool(1);
    const auto strand = asio::make_strand(io);
    test::spawn(offload_every_outcome(pool, [&] { return strand.running_in_this_thread(); }),
                done.on(strand));
    run(io);
    BOOST_TEST(done.value == 4);
}

BOOST_AUTO_TEST_CASE(the_caller_may_live_on_the_pool_itself) {
    outcome done;
    thread_pool pool(1);
    const auto strand = asio::make_strand(pool);
    test::spawn(offload_every_outcome(pool, [&] { return strand.running_in_this_thread(); }),
                done.on(strand));
    pool.join();
    BOOST_TEST(done.value == 4);
}

BOOST_AUTO_TEST_CASE(the_callers_context_has_work_until_the_completion) {
    latch held;
    outcome done;
    asio::io_context io;
    thread_pool pool(1);
    pool.async_submit(held_on(held), done.on(io));
    io.poll();
    BOOST_TEST(!io.stopped());
    held.open();
    run(io);
    BOOST_TEST(done.calls == 1);
}

BOOST_AUTO_TEST_CASE(nothing_completes_inside_the_initiating_call) {
    outcome refused;
    outcome ready;
    asio::io_context io;
    thread_pool pool(1);
    const future<int> finished = pool.submit(returning(2));
    pool.join();
    asio::post(io, [&] {
        pool.async_submit(returning(1), refused.on(io));
        finished.async_get(ready.on(io));
        BOOST_TEST(refused.calls + ready.calls == 0);
    });
    run(io);
    BOOST_TEST(refused.error() == errc::shut_down);
    BOOST_TEST(ready.value == 2);
}

BOOST_AUTO_TEST_CASE(the_associated_allocator_is_used_and_emptied_before_the_handler) {
    allocation_counts counts;
    int live_in_handler = -1;
    asio::io_context io;
    thread_pool pool(1);
    const auto handler = [&](const std::exception_ptr&, int) { live_in_handler = counts.live; };
    pool.async_submit(returning(1), asio::bind_allocator(counting_allocator<void>(counts),
                                                         asio::bind_executor(io, handler)));
    BOOST_TEST(counts.live > 0);
    run(io);
    BOOST_TEST(live_in_handler == 0);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(offload_results)

/// Neither copyable nor default-constructible.
struct ticket {
    explicit ticket(int value) : number(std::make_unique<int>(value)) {}
    std::unique_ptr<int> number;
};

BOOST_AUTO_TEST_CASE(try_submit_throws_only_what_the_body_threw) {
    asio::io_context io;
    thread_pool pool(1);
    const std::function<ticket()> issue = [] { return ticket(7); };
    const std::function<ticket()> fail = []() -> ticket { throw body_error(); };
    const auto issue_then_fail = [&]() -> asio::awaitable<void> {
        const result<ticket> issued = co_await pool.async_try_submit(issue);
        BOOST_TEST(*issued.value().number == 7);
        co_await pool.async_try_submit(fail);
    };
    BOOST_CHECK_THROW(run(io, issue_then_fail), body_error);

    pool.shutdown();
    run(io, [&]() -> asio::awaitable<void> {
        const result<ticket> refused = co_await pool.async_try_submit(issue);
        BOOST_TEST(refused.error() == errc::shut_down);
    });
}

BOOST_AUTO_TEST_CASE(try_submit_keeps_a_returned_error_code_apart_from_its_own) {
    thread_pool pool(1);
    result<error_code> got(boost::system::in_place_error, errc::threw);
    pool.async_try_submit([] { return make_error_code(errc::saturated); },
                          [&](const std::exception_ptr&, result<error_code> value) { got = value; });
    pool.join();
    BOOST_TEST_REQUIRE(got.has_value());
    BOOST_TEST(*got == errc::saturated);
}

BOOST_AUTO_TEST_CASE(try_submit_of_a_void_body_marks_an_exception_in_the_result) {
    thread_pool pool(1);
    std::vector<std::pair<bool, error_code>> got;
    const auto record = [&](const std::exception_ptr& thrown, result<void> value) {
        got.emplace_back(holds<body_error>(thrown), value.error());
    };
    for (const body& task : {returning(0), throwing()}) pool.async_try_submit([task] { task(); }, record);
    pool.join();
    BOOST_TEST((got == decltype(got){{false, {}}, {true, errc::threw}}));
}

BOOST_AUTO_TEST_CASE(take_moves_a_named_callable_and_its_captures_are_freed_once) {
    asio::io_context io;
    thread_pool pool(1);
    const auto text = std::make_shared<std::string>(100, 'x');
    run(io, [&]() -> asio::awaitable<void> {
        auto measure = [owned = text, unique = ticket(1)] { return static_cast<int>(owned->size()); };
        const int size = co_await pool.async_submit(take(measure));
        BOOST_TEST(size == 100);
        BOOST_TEST(text.use_count() == 1);
    });
    BOOST_TEST(text.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(a_named_callable_is_copied) {
    asio::io_context io;
    thread_pool pool(1);
    const auto number = std::make_shared<int>(3);
    body read = [number] { return *number; };
    run(io, [&]() -> asio::awaitable<void> {
        const int value = co_await pool.async_submit(read);
        BOOST_TEST(value == 3);
    });
    BOOST_TEST(number.use_count() == 2);
}

BOOST_AUTO_TEST_CASE(async_get_serves_every_waiter_of_a_future) {
    latch held;
    outcome bound;
    outcome plain;
    asio::io_context io;
    thread_pool pool(1);
    const future<int> pending = pool.submit(held_on(held));
    pending.async_get(bound.on(io));
    pending.async_get(plain.callback());
    run(io, [&]() -> asio::awaitable<void> {
        asio::post(io, [&] { held.open(); });
        const int value = co_await pending.async_get();
        BOOST_TEST(value == 1);
    });
    await([&] { return plain.done(); });
    BOOST_TEST(bound.value == 1);
    BOOST_TEST(plain.value == 1);
}

BOOST_AUTO_TEST_CASE(cancelling_async_get_ends_the_wait_and_not_the_task) {
    latch held;
    outcome waiter;
    asio::io_context io;
    thread_pool pool(1);
    occupy(pool, held);
    const future<int> queued = pool.submit(returning(4));
    queued.async_get(waiter.on(io));
    waiter.signal.emit(asio::cancellation_type::total);
    waiter.signal.emit(asio::cancellation_type::terminal);
    run(io);
    BOOST_TEST(waiter.calls == 1);
    BOOST_TEST((waiter.error() == asio::error::operation_aborted));
    held.open();
    BOOST_TEST(queued.get() == 4);
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace
} // namespace bellows::test
