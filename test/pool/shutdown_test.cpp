// async_shutdown: draining, stopping and reporting by deadlines.

#include "support/asio_harness.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>

#include <vector>

namespace bellows::test {
namespace {

/// An `async_shutdown` and what it completed with.
struct shutdown_outcome : outcome {
    void start(thread_pool& pool, duration drain_for, duration stop_for, const asio::any_io_executor& home) {
        const auto record = [this](error_code result, shutdown_report found) {
            code = result;
            report = std::move(found);
            ++calls;
        };
        pool.async_shutdown(drain_for, stop_for,
                            asio::bind_cancellation_slot(signal.slot(), asio::bind_executor(home, record)));
    }

    error_code code;
    shutdown_report report;
};

BOOST_AUTO_TEST_SUITE(async_shutdown)

BOOST_AUTO_TEST_CASE(accepted_work_drains_while_the_loop_serves_and_the_deadlines_are_not_waited_for) {
    latch held;
    outcome queued;
    outcome late;
    asio::io_context io;
    thread_pool pool(1);
    occupy(pool, held);
    pool.async_submit(returning(2), queued.on(io));
    run(io, [&]() -> asio::awaitable<void> {
        asio::post(io, [&] {
            pool.async_submit(returning(3), late.on(io));
            held.open();
        });
        const shutdown_report report = co_await pool.async_shutdown(1h, 1h);
        BOOST_TEST(report.terminated);
        BOOST_TEST(report.stuck.empty());
        BOOST_TEST(pool.state() == pool_state::terminated);
    });
    BOOST_TEST(queued.value == 2);
    BOOST_TEST(late.error() == errc::shut_down);
}

BOOST_AUTO_TEST_CASE(the_first_deadline_fails_the_queue_and_asks_for_stop) {
    latch started;
    outcome running;
    outcome queued;
    shutdown_outcome ended;
    asio::io_context io;
    thread_pool pool(1);
    pool.async_submit(returning(1, until_stopped(started)), running.on(io));
    started.await_arrivals(1);
    pool.async_submit(returning(2), queued.on(io));
    const auto start = clock::now();
    ended.start(pool, short_time, forever, io.get_executor());
    run(io);
    BOOST_TEST((clock::now() - start >= short_time));
    BOOST_TEST(ended.report.terminated);
    BOOST_TEST(running.value == 1);
    BOOST_TEST(queued.error() == errc::shut_down);
}

BOOST_AUTO_TEST_CASE(the_second_deadline_names_the_stuck_tasks) {
    latch held;
    shutdown_outcome ended;
    asio::io_context io;
    thread_pool pool(2);
    pool.execute(held.holder(), {.label = "older"});
    held.await_arrivals(1);
    pool.execute(held.holder(), {.label = "newer"});
    held.await_arrivals(2);
    ended.start(pool, short_time, short_time, io.get_executor());
    run(io);
    held.open();
    BOOST_TEST(!ended.code);
    BOOST_TEST(!ended.report.terminated);
    BOOST_TEST_REQUIRE(ended.report.stuck.size() == 2U);
    BOOST_TEST(ended.report.stuck[0].label == "older");
    BOOST_TEST(ended.report.stuck[1].label == "newer");
    BOOST_TEST((ended.report.stuck[1].age >= short_time));
}

BOOST_AUTO_TEST_CASE(an_unused_or_terminated_pool_completes_without_a_deadline) {
    thread_pool pool(1);
    for (int round = 0; round < 2; ++round) {
        auto report = pool.async_shutdown(forever, forever, asio::use_future);
        BOOST_TEST_REQUIRE((report.wait_for(failure_timeout) == std::future_status::ready));
        BOOST_TEST(report.get().terminated);
    }
}

BOOST_AUTO_TEST_CASE(a_handler_on_the_pool_itself_is_refused_and_nothing_changes) {
    thread_pool pool(1);
    for (const asio::any_io_executor& home :
         std::vector<asio::any_io_executor>{pool.get_executor(), asio::make_strand(pool)}) {
        shutdown_outcome ended;
        ended.start(pool, 0ms, 0ms, home);
        pool.wait_idle();
        BOOST_TEST((ended.code == boost::system::errc::resource_deadlock_would_occur));
        BOOST_TEST(pool.state() == pool_state::running);
    }
}

BOOST_AUTO_TEST_CASE(cancelling_ends_the_wait_and_not_the_shutdown) {
    latch held;
    shutdown_outcome ended;
    asio::io_context io;
    thread_pool pool(1);
    occupy(pool, held);
    ended.start(pool, short_time, 1h, io.get_executor());
    ended.signal.emit(asio::cancellation_type::total);
    run(io);
    BOOST_TEST((ended.code == asio::error::operation_aborted));
    await([&] { return pool.state() == pool_state::stop; });
    held.open();
}

BOOST_AUTO_TEST_CASE(destroying_the_pool_completes_it) {
    latch started;
    shutdown_outcome ended;
    asio::io_context io;
    {
        thread_pool pool(1);
        pool.execute(until_stopped(started));
        ended.start(pool, 1h, 1h, io.get_executor());
    }
    run(io);
    BOOST_TEST(ended.report.terminated);
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace
} // namespace bellows::test
