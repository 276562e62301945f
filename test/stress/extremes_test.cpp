// Sizes and durations at the ends of their ranges.

#include "stress/watchdog.hpp"
#include "support/busy_pool.hpp"

#include <bellows/lane.hpp>

#include <boost/test/unit_test.hpp>

#include <array>

namespace bellows::test {
namespace {

const std::array<duration, 4> endless{forever, forever - 1ns, std::chrono::hours::max(),
                                      std::chrono::duration<double>::max()};

std::string complaint_about(const std::function<void()>& call) {
    return message_from<std::invalid_argument>(call);
}

} // namespace

BOOST_FIXTURE_TEST_SUITE(extremes, watchdog)

BOOST_AUTO_TEST_CASE(absurd_sizes_are_refused_by_name) {
    thread_pool pool(1);
    for (const std::size_t size : {unbounded - 1, unbounded / 2}) {
        const auto refuses = [](const options& settings, const char* field) {
            return contains(complaint_about([&] { thread_pool{settings}; }), field);
        };
        BOOST_TEST(refuses({.core_threads = size}, "core_threads"));
        BOOST_TEST(refuses({.max_threads = size}, "max_threads"));
        BOOST_TEST(refuses({.capacity = size}, "capacity"));
        BOOST_TEST(refuses({.stack_size = size}, "stack_size"));
        BOOST_TEST(refuses({.max_waiters = size}, "max_waiters"));
        BOOST_TEST(contains(complaint_about([&] { thread_pool{size}; }), "threads"));
        BOOST_TEST(contains(complaint_about([&] { pool.make_lane({.max_running = size}); }), "max_running"));
        BOOST_TEST(
            contains(complaint_about([&] { pool.reconfigure({.max_threads = size}); }), "max_threads"));
    }
    BOOST_TEST(pool.stats().max_threads == 1U);
}

BOOST_AUTO_TEST_CASE(evicting_more_than_are_queued_evicts_them_all) {
    busy_pool pool({.capacity = 3, .on_saturation = discard_oldest_n_policy{unbounded}});
    for (int i = 0; i < 4; ++i) pool.execute(nothing);
    BOOST_TEST(pool.stats().evicted == 3U);
    BOOST_TEST(pool.stats().queued == 1U);
}

BOOST_AUTO_TEST_CASE(a_limit_of_no_time_has_already_passed) {
    for (const duration limit : no_time) {
        BOOST_TEST_INFO_SCOPE(limit.count() << " ns");
        busy_pool pool({.capacity = 1, .on_saturation = block_policy{limit}});
        BOOST_TEST(error_from([&] { pool.submit(nothing, {.max_wait = limit}).get(); }) == errc::expired);

        const future<void> queued = pool.submit(nothing);
        BOOST_TEST(!queued.wait_for(limit));
        BOOST_TEST(!pool.await_termination(limit));
        BOOST_TEST(error_from([&] { pool.execute(nothing); }) == errc::saturated);
        BOOST_TEST(this_task::sleep_for(limit));
        pool.release_and_drain();

        latch started;
        BOOST_TEST(error_from([&] { pool.submit(until_stopped(started), {.timeout = limit}).get(); }) ==
                   errc::timed_out);
        BOOST_TEST(pool.schedule_after(limit, [] { return true; }).get());
    }
}

BOOST_AUTO_TEST_CASE(no_time_is_refused_where_it_would_make_no_sense) {
    thread_pool pool(1);
    for (const duration none : no_time) {
        BOOST_TEST_INFO_SCOPE(none.count() << " ns");
        BOOST_TEST(
            contains(complaint_about([&] { pool.schedule_at_fixed_rate(0s, none, nothing); }), "period"));
        BOOST_TEST(contains(complaint_about([&] { pool.make_lane({.max_wait = none}); }), "max_wait"));
        BOOST_TEST(contains(complaint_about([&] { pool.make_lane({.timeout = none}); }), "timeout"));
        BOOST_TEST(contains(complaint_about([&] { pool.make_lane({.shed = shedding{none, 1s}}); }), "shed"));
    }
    BOOST_TEST(contains(complaint_about([&] { pool.reconfigure({.keep_alive = -1ns}); }), "keep_alive"));
    BOOST_TEST(pool.stats().submitted == 0U);
}

BOOST_AUTO_TEST_CASE(with_no_keep_alive_every_task_still_runs) {
    thread_pool pool({.core_threads = 0, .max_threads = 2, .keep_alive = 0s});
    for (int i = 0; i < 200; ++i) BOOST_TEST(pool.submit([i] { return i; }).get() == i);
    await([&] { return pool.stats().threads == 0; });
}

BOOST_AUTO_TEST_CASE(the_longest_limits_never_pass) {
    for (const duration limit : endless) {
        BOOST_TEST_INFO_SCOPE(limit.count() << " ns");
        busy_pool pool({.keep_alive = limit,
                        .core_timeout = true,
                        .capacity = 1,
                        .on_saturation = block_policy{limit},
                        .shed = shedding{limit, limit}});
        const future<void> distant = pool.schedule_after(limit, nothing);
        const periodic_job rare = pool.schedule_at_fixed_rate(0s, limit, nothing);
        const future<void> queued = pool.submit(nothing, {.max_wait = limit, .timeout = limit});
        std::jthread blocked([&] { pool.execute(nothing); });
        await([&] { return pool.stats().waiters == 1; });

        pool.release();
        blocked.join();
        BOOST_TEST(queued.wait_for(limit));
        BOOST_TEST(!queued.error());
        // Timers fire in order, so one that had overflowed into the past would be before this.
        pool.schedule_after(1ms, nothing).get();
        BOOST_TEST(!distant.ready());
        BOOST_TEST(rare.runs() == 1U);
        BOOST_TEST(pool.stats().threads == 1U);

        distant.cancel();
        pool.shutdown();
        BOOST_TEST(pool.await_termination(limit));
    }
}

BOOST_AUTO_TEST_CASE(the_ends_of_a_clock_mean_now_and_never) {
    using wall_time = std::chrono::system_clock::time_point;
    thread_pool pool(1);
    const future<void> last = pool.schedule_at(wall_time::max(), nothing);
    BOOST_TEST(pool.schedule_at(wall_time::min(), nothing).wait_until(clock::time_point::max()));
    BOOST_TEST(!last.wait_until(clock::time_point::min()));
}

BOOST_AUTO_TEST_CASE(a_period_of_one_nanosecond_starves_neither_tasks_nor_deadlines) {
    thread_pool pool(1);
    const periodic_job frantic = pool.schedule_at_fixed_rate(0s, 1ns, nothing);
    await([&] { return frantic.runs() > 100; });
    BOOST_TEST(pool.submit([] { return true; }).get());
    BOOST_TEST(pool.schedule_after(1ms, [] { return true; }).get());
    pool.join();
    BOOST_TEST(frantic.ready());
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace bellows::test
