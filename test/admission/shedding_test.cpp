// Shedding by delay: its decisions and their effect on a simulated clock, then its place in a real pool.

#include "admission/shedder.hpp"
#include "support/busy_pool.hpp"

#include <bellows/lane.hpp>

#include <algorithm>
#include <cmath>
#include <deque>
#include <random>
#include <vector>

namespace bellows::test {
namespace {

using std::chrono::nanoseconds;

constexpr shedding settings{.target = 5ms, .interval = 100ms};
constexpr clock::time_point epoch(1h);

/// A queue that became non-empty at `epoch` and has not moved since.
struct stuck_queue : detail::shedder {
    stuck_queue() : shedder(settings) { refuses(epoch, false); }
};

BOOST_FIXTURE_TEST_SUITE(the_shedder, stuck_queue)

BOOST_AUTO_TEST_CASE(a_high_delay_is_tolerated_for_an_interval_and_no_longer) {
    BOOST_TEST(!refuses(epoch + 99ms, true));
    BOOST_TEST(!expires(epoch, epoch + 99ms));
    BOOST_TEST(refuses(epoch + 106ms, true));
}

BOOST_AUTO_TEST_CASE(while_shedding_tasks_expire_beyond_twice_the_target) {
    const clock::time_point now = epoch + 200ms;
    BOOST_TEST(refuses(now, true));
    BOOST_TEST(expires(now - 11ms, now));
    BOOST_TEST(!expires(now - 10ms, now));
}

BOOST_AUTO_TEST_CASE(a_task_that_would_not_wait_is_never_refused) {
    BOOST_TEST(refuses(epoch + 200ms, true));
    BOOST_TEST(!refuses(epoch + 201ms, false));
}

BOOST_AUTO_TEST_CASE(shedding_resumes_at_once_until_a_whole_interval_has_been_calm) {
    BOOST_TEST(refuses(epoch + 200ms, true));
    refuses(epoch + 210ms, false);
    BOOST_TEST(refuses(epoch + 220ms, true));
    refuses(epoch + 330ms, false);
    BOOST_TEST(!refuses(epoch + 350ms, true));
}

BOOST_AUTO_TEST_SUITE_END()

/// Four workers behind a shedder, with random arrivals and run times.
class simulation {
public:
    struct outcome {
        std::size_t shed = 0;
        std::vector<nanoseconds> waits;
        double busy_share = 0;

        nanoseconds p99_wait() {
            std::sort(waits.begin(), waits.end());
            return waits.at(waits.size() * 99 / 100);
        }
    };

    explicit simulation(nanoseconds mean_run_time = 1ms) : mean_run_time_(mean_run_time) {}

    /// Offers `load` times what the workers can do, for `length`.
    outcome offer(double load, nanoseconds length) {
        seen_ = {};
        const double workers = static_cast<double>(free_at_.size());
        for (const clock::time_point end = now_ + length; now_ < end; now_ += draw(1 / (load * workers))) {
            start_tasks();
            if (shedder_.refuses(now_, !queue_.empty()))
                ++seen_.shed;
            else
                queue_.push_back(now_);
        }
        seen_.busy_share /= workers * static_cast<double>(length.count());
        return seen_;
    }

private:
    /// Exponentially distributed, around `scale` run times.
    nanoseconds draw(double scale) {
        const double uniform = (static_cast<double>(random_()) + 1) / 0x1p32;
        return nanoseconds(
            std::llround(-std::log(uniform) * scale * static_cast<double>(mean_run_time_.count())));
    }

    void start_tasks() {
        for (; !queue_.empty(); queue_.pop_front()) {
            clock::time_point& free_at = *std::min_element(free_at_.begin(), free_at_.end());
            const clock::time_point start = std::max(free_at, queue_.front());
            if (start > now_) return;
            if (shedder_.expires(queue_.front(), start)) {
                ++seen_.shed;
                continue;
            }
            free_at = start + draw(1);
            seen_.waits.push_back(start - queue_.front());
            seen_.busy_share += static_cast<double>((free_at - start).count());
        }
    }

    nanoseconds mean_run_time_;
    detail::shedder shedder_{settings};
    std::mt19937 random_{1};
    clock::time_point now_ = epoch;
    std::vector<clock::time_point> free_at_{4, epoch};
    std::deque<clock::time_point> queue_;
    outcome seen_;
};

BOOST_AUTO_TEST_SUITE(simulated_load)

BOOST_AUTO_TEST_CASE(at_twice_capacity_waits_stay_within_twice_the_target_and_workers_stay_busy) {
    for (const nanoseconds run_time : {200us, 1000us, 4000us}) {
        simulation pool(run_time);
        pool.offer(2, 5 * settings.interval);
        simulation::outcome overload = pool.offer(2, 5000 * run_time);
        BOOST_TEST_INFO_SCOPE("tasks of " << run_time.count() << " ns");
        BOOST_TEST(overload.p99_wait().count() <= 2 * settings.target.count());
        BOOST_TEST(overload.busy_share >= 0.95);
    }
}

BOOST_AUTO_TEST_CASE(a_short_burst_is_absorbed) {
    simulation pool;
    pool.offer(0.3, 1s);
    const std::size_t shed_in_burst = pool.offer(10, 5ms).shed;
    simulation::outcome aftermath = pool.offer(0.3, 1s);
    BOOST_TEST(shed_in_burst + aftermath.shed == 0U);
    BOOST_CHECK(aftermath.p99_wait() > 2 * settings.target);
}

BOOST_AUTO_TEST_CASE(a_high_load_within_capacity_is_not_shed) {
    BOOST_TEST(simulation().offer(0.8, 10s).shed == 0U);
}

BOOST_AUTO_TEST_CASE(after_an_overload_bursts_are_absorbed_again) {
    simulation pool;
    BOOST_TEST(pool.offer(2, 1s).shed > 0U);
    pool.offer(0.3, 3 * settings.interval);
    BOOST_TEST(pool.offer(10, 5ms).shed == 0U);
    BOOST_TEST(pool.offer(0.3, 1s).shed == 0U);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(a_shedding_door)

constexpr shedding quick{.target = 1ms, .interval = 20ms};

void offer_until_refused(const doors& entrance) {
    await([&] { return entrance.try_execute(nothing) == errc::saturated; });
}

BOOST_AUTO_TEST_CASE(an_unbounded_pool_meets_its_policy_after_the_interval_and_recovers) {
    busy_pool pool({.on_saturation = discard_policy{}, .shed = quick});
    BOOST_CHECK(time_of([&] { offer_until_refused(pool); }) >= quick.interval);
    BOOST_TEST(pool.submit(nothing).error() == errc::saturated);
    BOOST_TEST(pool.stats().discarded == 1U);
    pool.release_and_drain();
    BOOST_TEST(!pool.try_execute(nothing));
}

BOOST_AUTO_TEST_CASE(stale_tasks_expire_instead_of_running) {
    future<void> stale;
    thread_pool pool(one_thread({.shed = shedding{.target = 1ms, .interval = 200ms}}));
    // The worker itself causes the overload, so that shedding is still on when it turns to the queue.
    pool.execute([&] {
        stale = pool.submit(nothing);
        pool.execute(nothing);
        offer_until_refused(pool);
    });
    pool.wait_idle();
    BOOST_TEST(stale.error() == errc::expired);
    BOOST_TEST(pool.stats().expired >= 2U);
    BOOST_TEST(is_balanced(pool.stats()));
}

BOOST_AUTO_TEST_CASE(a_lane_sheds_without_its_pool) {
    latch held;
    thread_pool pool(2);
    const lane slow = pool.make_lane({.max_running = 1, .shed = quick});
    occupy(slow, held);
    offer_until_refused(slow);
    BOOST_TEST(!pool.try_execute(nothing));
    held.open();
}

BOOST_AUTO_TEST_CASE(a_pool_that_may_still_grow_does_so_rather_than_shed) {
    latch held;
    thread_pool pool(options{.core_threads = 1, .max_threads = 2, .capacity = 1'000'000, .shed = quick});
    occupy(pool, held);
    await([&] { return pool.try_execute(held.holder()) == errc::saturated; });
    BOOST_TEST(pool.stats().threads == 2U);
    held.open();
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace
} // namespace bellows::test
