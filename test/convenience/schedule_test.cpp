// Delayed and periodic jobs, and what the end of a pool does to them.

#include "convenience/ticks.hpp"
#include "support/busy_pool.hpp"

#include <atomic>
#include <optional>
#include <vector>

namespace bellows::test {
namespace {

using detail::next_tick;
using detail::tick;

void await_runs(const periodic_job& job, std::uint64_t count) {
    await([&] { return job.runs() >= count; });
}

BOOST_AUTO_TEST_SUITE(ticks)

constexpr clock::time_point start(1h);

BOOST_AUTO_TEST_CASE(a_run_within_its_period_keeps_the_rate) {
    BOOST_CHECK((next_tick(start, 10ms, start) == tick{start + 10ms, 0}));
    BOOST_CHECK((next_tick(start, 10ms, start + 9ms) == tick{start + 10ms, 0}));
}

BOOST_AUTO_TEST_CASE(a_jump_of_a_hundred_periods_is_one_run_and_99_missed) {
    BOOST_CHECK((next_tick(start + 10ms, 10ms, start + 100 * 10ms) == tick{start + 101 * 10ms, 99}));
}

BOOST_AUTO_TEST_CASE(an_enormous_period_does_not_wrap_around) {
    BOOST_CHECK((next_tick(start, forever, start + 1s) == tick{detail::never, 0}));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(delayed_jobs, witnesses)

BOOST_AUTO_TEST_CASE(a_job_never_starts_early_and_its_future_carries_the_result) {
    thread_pool pool(scheduled(2));
    const clock::time_point due = clock::now() + 10ms;
    const auto after_delay = pool.schedule_after(10ms, &clock::now);
    const auto at_time = pool.schedule_at(due, &clock::now);
    const auto at_wall_time = pool.schedule_at(std::chrono::system_clock::now() + 11ms, &clock::now);
    for (const auto* started : {&after_delay, &at_time, &at_wall_time}) BOOST_CHECK(started->get() >= due);
    BOOST_TEST(message_from(reading(pool.schedule_after(1ms, throwing("late")))) == "late");
}

BOOST_AUTO_TEST_CASE(jobs_run_in_the_order_of_their_times) {
    thread_pool pool(1);
    // If scheduling is slower than the spacing the times may not be in order, so space them wider.
    for (auto spacing = 5ms;; spacing *= 2) {
        journal order;
        std::vector<future<void>> jobs;
        const clock::duration scheduling = time_of([&] {
            for (const int step : {3, 1, 2})
                jobs.push_back(pool.schedule_after(step * spacing, order.entry(std::to_string(step))));
        });
        for (const future<void>& each : jobs) each.wait();
        if (scheduling >= spacing) continue;
        BOOST_TEST(order.text() == "1 2 3");
        break;
    }
}

BOOST_AUTO_TEST_CASE(a_time_in_the_past_is_now_and_an_enormous_delay_holds_nothing_up) {
    thread_pool pool(1);
    const future<void> never = pool.schedule_after(std::chrono::hours::max(), events.entry("never"));
    const periodic_job once = pool.schedule_with_fixed_delay(0s, std::chrono::hours::max(), nothing);
    await_runs(once, 1);
    pool.schedule_after(std::chrono::hours::min(), events.entry("past")).get();
    pool.schedule_after(1ms, events.entry("soon")).get();
    BOOST_TEST(events.text() == "past soon");
    BOOST_TEST(once.runs() == 1U);
}

BOOST_AUTO_TEST_CASE(a_due_job_is_never_refused_and_takes_no_place) {
    busy_pool pool({.capacity = 1, .on_saturation = discard_oldest_policy{}});
    const future<void> due = pool.schedule_after(0s, nothing);
    BOOST_TEST(!pool.try_execute(nothing));
    const future<void> due_when_full = pool.schedule_after(1ms, nothing);
    BOOST_TEST(!due_when_full.wait_for(10ms));
    pool.release();
    due.get();
    due_when_full.get();
    BOOST_TEST(pool.stats().evicted == 0U);
}

BOOST_AUTO_TEST_CASE(a_job_gets_a_thread_though_the_pool_has_none) {
    thread_pool pool(cached());
    BOOST_TEST(pool.schedule_after(1ms, nothing).wait_for(failure_timeout));
}

BOOST_AUTO_TEST_CASE(cancelling_frees_a_job_at_once) {
    thread_pool pool(1);
    const future<void> job = pool.schedule_after(1h, on_destruction(events.entry("destroyed")));
    BOOST_TEST(pool.stats().scheduled == 1U);
    BOOST_TEST(job.cancel());
    BOOST_TEST(events.text() == "destroyed");
    BOOST_TEST(pool.stats().scheduled == 0U);
    pool.join();
    BOOST_TEST(is_balanced(pool.stats()));
}

BOOST_AUTO_TEST_CASE(cancelling_the_earliest_job_or_the_only_one_holds_up_no_other) {
    thread_pool pool(1);
    pool.schedule_after(5ms, nothing).cancel();
    const future<void> earliest = pool.schedule_after(10ms, nothing);
    const future<void> next = pool.schedule_after(20ms, nothing);
    earliest.cancel();
    BOOST_TEST(next.wait_for(failure_timeout));
}

BOOST_AUTO_TEST_CASE(max_wait_counts_from_the_due_time) {
    busy_pool pool;
    const auto wait_for_expiry = [&] { pool.schedule_after(10ms, nothing, {.max_wait = 5ms}).get(); };
    BOOST_CHECK(time_of([&] { BOOST_TEST(error_from(wait_for_expiry) == errc::expired); }) >= 15ms);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(periodic_jobs, witnesses)

BOOST_AUTO_TEST_CASE(a_period_must_be_positive) {
    thread_pool pool(1);
    BOOST_CHECK_THROW(pool.schedule_at_fixed_rate(0s, 0s, nothing), std::invalid_argument);
    BOOST_CHECK_THROW(pool.schedule_with_fixed_delay(0s, -1s, nothing), std::invalid_argument);
    BOOST_TEST(pool.stats().scheduled == 0U);
}

BOOST_AUTO_TEST_CASE(at_a_fixed_rate_no_run_precedes_its_tick) {
    std::vector<clock::time_point> starts;
    thread_pool pool(2);
    const clock::time_point first_due = clock::now() + 5ms;
    await_runs(pool.schedule_at_fixed_rate(5ms, 2ms, [&] { starts.push_back(clock::now()); }), 5);
    pool.join();
    for (std::size_t run = 0; run < starts.size(); ++run) BOOST_CHECK(starts[run] >= first_due + run * 2ms);
}

BOOST_AUTO_TEST_CASE(a_fixed_delay_counts_from_the_end_of_the_run_before) {
    std::vector<clock::duration> gaps;
    thread_pool pool(2);
    const periodic_job job = pool.schedule_with_fixed_delay(3ms, 3ms, [&, ended = clock::now()]() mutable {
        gaps.push_back(clock::now() - ended);
        this_task::sleep_for(2ms);
        ended = clock::now();
    });
    await_runs(job, 4);
    pool.join();
    for (const clock::duration gap : gaps) BOOST_CHECK(gap >= 3ms);
    BOOST_TEST(job.missed() == 0U);
}

BOOST_AUTO_TEST_CASE(a_long_run_is_not_overlapped_and_its_ticks_are_skipped_rather_than_caught_up) {
    thread_pool pool(4);
    const clock::time_point scheduled_at = clock::now();
    const periodic_job job = pool.schedule_at_fixed_rate(0s, 1ms, held.holder());
    held.await_arrivals(1);
    BOOST_TEST(!job.wait_for(20ms));
    BOOST_TEST(held.arrivals() == 1U);
    held.open();
    await_runs(job, 3);
    pool.join();
    BOOST_TEST(job.missed() >= 20U);
    const auto ticks_so_far = static_cast<std::uint64_t>((clock::now() - scheduled_at) / 1ms) + 1;
    BOOST_TEST(job.runs() + job.missed() <= ticks_so_far);
}

BOOST_AUTO_TEST_CASE(a_tick_that_finds_the_pool_saturated_is_missed_and_meets_no_policy) {
    busy_pool pool({.capacity = 0, .on_saturation = caller_runs_policy{}});
    const periodic_job job = pool.schedule_at_fixed_rate(0s, 1ms, nothing);
    await([&] { return job.missed() >= 3; });
    BOOST_TEST(job.runs() == 0U);
    pool.release();
    await_runs(job, 1);
    BOOST_TEST(pool.stats().rejected == 0U);
}

std::function<void()> throwing_on_second_run() {
    return [runs = 0]() mutable {
        if (++runs == 2) throw std::runtime_error("second");
    };
}

BOOST_AUTO_TEST_CASE(an_exception_is_reported_and_the_job_carries_on) {
    thread_pool pool(options{.on_error = events.errors()});
    const periodic_job job = pool.schedule_at_fixed_rate(0s, 1ms, throwing_on_second_run());
    await_runs(job, 3);
    BOOST_TEST(events.text() == "second");
    BOOST_TEST(!job.ready());
}

BOOST_AUTO_TEST_CASE(on_request_an_exception_ends_the_job_and_stays_in_its_handle) {
    thread_pool pool(1);
    const periodic_job job = pool.schedule_at_fixed_rate(0s, 1ms, throwing_on_second_run(),
                                                         {.on_exception = periodic_error::stop});
    BOOST_TEST(message_from(reading(job)) == "second");
    BOOST_TEST(job.runs() == 2U);
    BOOST_TEST(pool.stats().scheduled == 0U);
}

BOOST_AUTO_TEST_CASE(cancelling_during_a_run_stops_that_run_and_all_later_ones) {
    thread_pool pool(1);
    const periodic_job job = pool.schedule_at_fixed_rate(0s, 1ms, until_stopped(held), {.label = "sweep"});
    held.await_arrivals(1);
    BOOST_TEST(pool.stats().longest_running.at(0).label == "sweep");
    BOOST_TEST(job.cancel());
    BOOST_TEST(error_from(reading(job)) == errc::interrupted);
    pool.join();
    BOOST_TEST(held.arrivals() == 1U);
    BOOST_TEST(is_balanced(pool.stats()));
}

BOOST_AUTO_TEST_CASE(a_job_may_cancel_itself) {
    thread_pool pool(1);
    periodic_job job;
    job = pool.schedule_with_fixed_delay(
        0s, 1ms, std::function<void()>([&] { held.arrive_and_wait(), job.cancel(); }));
    held.open();
    job.wait();
    BOOST_TEST(job.runs() == 1U);
}

BOOST_AUTO_TEST_CASE(cancelling_works_at_any_point_of_the_cycle) {
    thread_pool pool(2);
    int cancelled = 0;
    for (int round = 0; round < 200; ++round) {
        const periodic_job job = pool.schedule_at_fixed_rate(0s, 1us, nothing);
        job.wait_for(1us * round);
        cancelled += job.cancel() && job.wait_for(failure_timeout);
    }
    BOOST_TEST(cancelled == 200);
    pool.join();
    BOOST_TEST(is_balanced(pool.stats()));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(jobs_at_the_end, witnesses)

BOOST_AUTO_TEST_CASE(every_kind_of_scheduling_is_refused_after_shutdown) {
    busy_pool pool;
    pool.shutdown();
    BOOST_TEST(error_from([&] { pool.schedule_after(1h, nothing); }) == errc::shut_down);
    BOOST_TEST(error_from([&] { pool.schedule_at_fixed_rate(0s, 1h, nothing); }) == errc::shut_down);
    pool.release();
    pool.await_termination();
    BOOST_TEST(error_from([&] { pool.schedule_at(clock::now(), nothing); }) == errc::shut_down);
    BOOST_TEST(error_from([&] { pool.schedule_with_fixed_delay(0s, 1h, nothing); }) == errc::shut_down);
    BOOST_TEST(pool.stats().rejected_shut_down == 4U);
    BOOST_TEST(is_balanced(pool.stats()));
}

BOOST_AUTO_TEST_CASE(by_default_delayed_jobs_outlive_shutdown_and_periodic_ones_do_not) {
    thread_pool pool(1);
    pool.schedule_after(20ms, events.entry("delayed"));
    const periodic_job periodic = pool.schedule_at_fixed_rate(1h, 1h, nothing);
    pool.shutdown();
    BOOST_TEST(periodic.error() == errc::cancelled);
    BOOST_TEST(pool.await_termination(failure_timeout));
    BOOST_TEST(events.text() == "delayed");
    BOOST_TEST(pool.stats().scheduled == 0U);
}

BOOST_AUTO_TEST_CASE(delayed_jobs_can_be_cancelled_by_shutdown_unless_they_are_due) {
    busy_pool pool({.delayed_jobs = at_shutdown::cancel});
    const future<void> later = pool.schedule_after(1h, nothing);
    const future<void> due = pool.schedule_after(0s, nothing);
    pool.shutdown();
    BOOST_TEST(later.error() == errc::cancelled);
    pool.release();
    pool.await_termination();
    BOOST_TEST(!error_from(reading(due)));
}

BOOST_AUTO_TEST_CASE(a_capture_that_shutdown_cancels_may_wait_for_the_pool_though_other_jobs_remain) {
    thread_pool pool(options{.delayed_jobs = at_shutdown::cancel});
    bool terminated = false;
    pool.schedule_after(1h, on_destruction([&] { terminated = pool.await_termination(failure_timeout); }));
    const future<void> other = pool.schedule_after(2h, nothing);
    pool.shutdown();
    BOOST_TEST(terminated);
    BOOST_TEST(other.error() == errc::cancelled);
}

BOOST_AUTO_TEST_CASE(periodic_jobs_can_outlive_shutdown_until_they_are_cancelled) {
    thread_pool pool(options{.periodic_jobs = at_shutdown::keep});
    const periodic_job job = pool.schedule_at_fixed_rate(0s, 1ms, nothing);
    pool.shutdown();
    await_runs(job, job.runs() + 3);
    BOOST_TEST(pool.state() == pool_state::shutdown);
    job.cancel();
    BOOST_TEST(pool.await_termination(failure_timeout));
}

BOOST_AUTO_TEST_CASE(a_periodic_job_caught_mid_run_is_cancelled_after_that_run) {
    thread_pool pool(1);
    const periodic_job job = pool.schedule_at_fixed_rate(0s, 1ms, held.holder());
    held.await_arrivals(1);
    pool.shutdown();
    BOOST_TEST(!job.ready());
    held.open();
    pool.await_termination();
    BOOST_TEST(job.error() == errc::cancelled);
    BOOST_TEST(job.runs() == 1U);
}

BOOST_AUTO_TEST_CASE(join_waits_for_delayed_jobs_under_either_rule_and_ends_periodic_ones) {
    for (const at_shutdown rule : {at_shutdown::keep, at_shutdown::cancel}) {
        journal log;
        thread_pool pool(options{.core_threads = 1, .delayed_jobs = rule});
        pool.schedule_after(10ms, log.entry("delayed"));
        const periodic_job periodic = pool.schedule_at_fixed_rate(0s, 1ms, nothing);
        pool.join();
        BOOST_TEST(log.text() == "delayed");
        BOOST_TEST(periodic.ready());
    }
}

BOOST_AUTO_TEST_CASE(shutdown_now_hands_jobs_back_with_their_futures_pending) {
    thread_pool pool(1);
    const future<void> delayed = pool.schedule_after(1h, events.entry("delayed"));
    const periodic_job periodic = pool.schedule_at_fixed_rate(1h, 1h, events.entry("periodic"));
    std::vector<task> left = pool.shutdown_now();
    pool.await_termination();
    BOOST_TEST(!delayed.ready());
    BOOST_TEST(!periodic.ready());
    for (task& each : left) each();
    BOOST_TEST(events.text() == "delayed periodic");
    BOOST_TEST(delayed.ready());
    BOOST_TEST(periodic.ready());
}

BOOST_AUTO_TEST_CASE(shutdown_now_hands_jobs_back_in_the_order_of_their_times) {
    thread_pool pool(1);
    for (const int hours : {3, 1, 4, 2})
        pool.schedule_after(std::chrono::hours(hours), events.entry(std::to_string(hours)));
    for (task& each : pool.shutdown_now()) each();
    BOOST_TEST(events.text() == "1 2 3 4");
}

BOOST_AUTO_TEST_CASE(the_destructor_runs_due_jobs_and_cancels_the_others) {
    std::optional<thread_pool> pool(options{.core_threads = 1, .periodic_jobs = at_shutdown::keep});
    pool->execute(until_stopped(held));
    pool->schedule_after(0s, events.entry("due"));
    const future<void> later = pool->schedule_after(1h, events.entry("later"));
    const periodic_job periodic = pool->schedule_at_fixed_rate(1h, 1h, events.entry("periodic"));
    pool.reset();
    BOOST_TEST(events.text() == "due");
    BOOST_TEST(later.error() == errc::cancelled);
    BOOST_TEST(periodic.error() == errc::cancelled);
    BOOST_TEST(periodic.runs() == 0U);
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace
} // namespace bellows::test
