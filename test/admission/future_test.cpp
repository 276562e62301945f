// Futures: their results, waiting for them, and cancelling through them.

#include "support/busy_pool.hpp"

#include <atomic>
#include <memory>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

namespace bellows::test {
namespace {

BOOST_FIXTURE_TEST_SUITE(future_results, latch)

BOOST_AUTO_TEST_CASE(a_future_is_pending_while_its_task_runs_and_can_then_be_read_again_and_again) {
    thread_pool pool(1);
    const future<std::string> result =
        pool.submit([this] { return arrive_and_wait(), std::string(50, 'x'); });
    await_arrivals(1);
    BOOST_TEST(!result.ready());
    BOOST_TEST(!result.error());
    open();
    for (int i = 0; i < 2; ++i) BOOST_TEST(result.get() == std::string(50, 'x'));
    BOOST_TEST(result.ready());
}

BOOST_AUTO_TEST_CASE(an_exception_keeps_its_type_for_every_read) {
    thread_pool pool(1);
    const future<int> result = pool.submit(returning(1, [] { throw std::domain_error("original"); }));
    for (int i = 0; i < 2; ++i)
        BOOST_TEST(message_from<std::domain_error>([&] { result.get(); }) == "original");
    BOOST_TEST(!result.error());
}

BOOST_AUTO_TEST_CASE(a_move_only_result_is_given_once) {
    thread_pool pool(1);
    const auto result = pool.submit([] {
        std::vector<std::unique_ptr<int>> owners;
        owners.push_back(std::make_unique<int>(7));
        return owners;
    });
    BOOST_TEST(*result.get().at(0) == 7);
    BOOST_CHECK_THROW(result.get(), std::logic_error);
}

BOOST_AUTO_TEST_CASE(a_result_needs_no_default_constructor_and_no_assignment) {
    struct rigid {
        explicit rigid(int given) : value(given) {}
        const int value;
    };
    thread_pool pool(1);
    BOOST_TEST(pool.submit([] { return rigid(7); }).get().value == 7);
}

BOOST_AUTO_TEST_CASE(a_future_may_outlive_its_pool_or_be_dropped_before_its_task_runs) {
    future<int> kept;
    {
        busy_pool pool;
        pool.submit(returning(1, [this] { arrive(); }));
        kept = pool.submit(returning(2));
    }
    BOOST_TEST(arrivals() == 1U);
    BOOST_TEST(kept.get() == 2);
    BOOST_TEST(!kept.cancel());
}

BOOST_AUTO_TEST_CASE(an_empty_future_says_so_instead_of_crashing) {
    const future<int> empty;
    BOOST_TEST(!empty.valid());
    BOOST_CHECK_THROW(empty.get(), std::logic_error);
    BOOST_CHECK_THROW(empty.wait_for(1s), std::logic_error);
    BOOST_CHECK_THROW(empty.cancel(), std::logic_error);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(future_waits, busy_pool)

BOOST_AUTO_TEST_CASE(a_timed_wait_gives_up_no_sooner_than_asked_and_never_overflows) {
    const future<int> result = submit(returning(1));
    BOOST_CHECK(time_of([&] { BOOST_TEST(!result.wait_for(10ms)); }) >= 10ms);
    for (const duration limit : no_time) BOOST_TEST(!result.wait_for(limit));
    BOOST_TEST(!result.wait_until(std::chrono::system_clock::time_point::min()));
    release();
    BOOST_TEST(result.wait_until(std::chrono::system_clock::time_point::max()));
    BOOST_TEST(result.wait_for(0s));
}

BOOST_AUTO_TEST_CASE(a_stop_request_meanwhile_or_beforehand_ends_the_wait_and_not_the_task) {
    const future<int> result = submit(returning(1));
    std::stop_source source;
    const std::jthread stopper([&] { result.wait_for(5ms), source.request_stop(); });
    BOOST_TEST(!result.wait(source.get_token()));
    BOOST_TEST(!result.wait(source.get_token()));
    release();
    BOOST_TEST(result.get() == 1);
}

BOOST_AUTO_TEST_CASE(every_waiter_wakes_on_cancellation_and_on_completion) {
    for (const bool cancels : {true, false}) {
        const future<int> result = submit(returning(1));
        std::atomic<int> woken{0};
        {
            std::vector<std::jthread> waiters;
            for (const duration limit : {forever, forever, duration(1h), duration(1h)})
                waiters.emplace_back([&, limit] { woken += result.wait_for(limit); });
            BOOST_TEST(!result.wait_for(5ms));
            if (cancels)
                result.cancel();
            else
                release();
        }
        BOOST_TEST(woken.load() == 4);
    }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(future_cancellation, latch)

BOOST_AUTO_TEST_CASE(before_the_start_either_kind_suppresses_the_body_once) {
    busy_pool pool;
    for (const auto cancel : {&future<int>::cancel, &future<int>::cancel_if_not_started}) {
        const future<int> result = pool.submit(returning(1, [this] { arrive(); }));
        BOOST_TEST((result.*cancel)());
        BOOST_TEST(!(result.*cancel)());
        BOOST_TEST(result.error() == errc::cancelled);
        BOOST_CHECK_THROW(result.get(), rejected_execution);
    }
    pool.release_and_drain();
    BOOST_TEST(arrivals() == 0U);
}

BOOST_AUTO_TEST_CASE(during_the_run_it_waits_for_the_body_and_discards_what_that_returns_or_throws) {
    thread_pool pool(2);
    for (const std::function<void()>& ending : {nothing, throwing("late")}) {
        latch started;
        latch stopped;
        const future<int> result =
            pool.submit(returning(1, [&] { until_stopped(started)(), stopped.arrive_and_wait(), ending(); }));
        started.await_arrivals(1);
        BOOST_TEST(result.cancel());
        BOOST_TEST(!result.cancel());
        stopped.await_arrivals(1);
        BOOST_TEST(!result.ready());
        stopped.open();
        BOOST_TEST(error_from(reading(result)) == errc::interrupted);
    }
}

BOOST_AUTO_TEST_CASE(in_abandon_mode_it_takes_effect_before_the_body_ends) {
    thread_pool pool(1);
    const future<int> result = pool.submit(returning(1, holder()), {.on_timeout = timeout_mode::abandon});
    await_arrivals(1);
    BOOST_TEST(result.cancel());
    BOOST_TEST(result.error() == errc::interrupted);
    open();
}

BOOST_AUTO_TEST_CASE(the_gentle_kind_leaves_a_running_task_alone_and_neither_alters_a_finished_one) {
    thread_pool pool(1);
    const future<int> was_stopped =
        pool.submit([this]() -> int { return arrive_and_wait(), this_task::stop_requested(); });
    await_arrivals(1);
    BOOST_TEST(!was_stopped.cancel_if_not_started());
    open();
    was_stopped.wait();
    BOOST_TEST(!was_stopped.cancel());
    BOOST_TEST(was_stopped.get() == 0);
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace
} // namespace bellows::test
