// The decisions that need no thread and no clock: where a task goes, and how many threads there are.

#include "scheduler/rules.hpp"

#include <boost/test/unit_test.hpp>

namespace bellows::test {
namespace {

using namespace detail;
using namespace std::chrono_literals;

BOOST_AUTO_TEST_SUITE(placing_a_task)

constexpr limits classic{.core = 2, .max = 4, .capacity = 3, .growth = growth_rule::when_full};

BOOST_AUTO_TEST_CASE(below_core_a_thread_starts_even_beside_an_idle_one) {
    BOOST_CHECK(place_task(classic, {.threads = 1, .excess = -1}) == placement::start_thread);
}

BOOST_AUTO_TEST_CASE(at_core_the_queue_comes_before_growth_and_growth_before_the_policy) {
    BOOST_CHECK(place_task(classic, {.threads = 2, .excess = 2}) == placement::enqueue);
    BOOST_CHECK(place_task(classic, {.threads = 2, .excess = 3}) == placement::start_thread);
    BOOST_CHECK(place_task(classic, {.threads = 4, .excess = 3}) == placement::saturated);
}

BOOST_AUTO_TEST_CASE(a_hand_off_queue_takes_a_task_only_for_a_waiting_worker) {
    constexpr limits hand_off{.core = 1, .max = 1, .capacity = 0};
    BOOST_CHECK(place_task(hand_off, {.threads = 1, .excess = -1}) == placement::enqueue);
    BOOST_CHECK(place_task(hand_off, {.threads = 1, .excess = 0}) == placement::saturated);
}

BOOST_AUTO_TEST_CASE(core_zero_still_gets_its_first_thread) {
    BOOST_CHECK(place_task({.core = 0, .max = 4}, {.threads = 0}) == placement::start_thread);
    BOOST_CHECK(place_task({.core = 0, .max = 4}, {.threads = 1}) == placement::enqueue);
}

BOOST_AUTO_TEST_CASE(a_pool_for_attached_threads_only_queues) {
    BOOST_CHECK(place_task({.core = 0, .max = 0}, {.threads = 0, .excess = 100}) == placement::enqueue);
}

BOOST_AUTO_TEST_CASE(eager_growth_prefers_an_idle_worker_then_a_thread_then_the_queue) {
    constexpr limits eager{.core = 1, .max = 3, .capacity = 1, .growth = growth_rule::eager};
    BOOST_CHECK(place_task(eager, {.threads = 2, .excess = -1}) == placement::hand_off);
    BOOST_CHECK(place_task(eager, {.threads = 2, .excess = 0}) == placement::start_thread);
    BOOST_CHECK(place_task(eager, {.threads = 3, .excess = 0}) == placement::enqueue);
    BOOST_CHECK(place_task(eager, {.threads = 3, .excess = 1}) == placement::saturated);
}

BOOST_AUTO_TEST_CASE(a_load_above_lowered_limits_is_saturated) {
    BOOST_CHECK(place_task(classic, {.threads = 9, .excess = 9}) == placement::saturated);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(sizing)

BOOST_AUTO_TEST_CASE(declared_blocking_raises_the_ready_threads_up_to_max) {
    BOOST_TEST(ready_threads({.core = 2, .max = 4}, 1) == 3U);
    BOOST_TEST(ready_threads({.core = 2, .max = 4}, 5) == 4U);
}

BOOST_AUTO_TEST_CASE(eager_growth_is_for_tasks_and_not_for_handlers) {
    constexpr limits eager{.core = 2, .max = 8, .growth = growth_rule::eager};
    BOOST_TEST(start_ceiling(eager, demand::tasks) == 8U);
    BOOST_TEST(start_ceiling(eager, demand::handlers) == 2U);
}

BOOST_AUTO_TEST_CASE(automatic_growth_heeds_stalls_only_where_the_queue_cannot_fill) {
    BOOST_TEST(grows_for_stalled_tasks({.capacity = unbounded}));
    BOOST_TEST(!grows_for_stalled_tasks({.capacity = 10}));
    BOOST_TEST(grows_for_stalled_tasks({.capacity = 10, .growth = growth_rule::when_stalled}));
    BOOST_TEST(!grows_for_stalled_tasks({.capacity = unbounded, .growth = growth_rule::when_full}));
}

BOOST_AUTO_TEST_CASE(keep_alive_applies_above_core_or_with_core_timeout) {
    BOOST_CHECK(idle_allowance({.core = 2, .keep_alive = 1s}, 2) == forever);
    BOOST_CHECK(idle_allowance({.core = 2, .keep_alive = 1s}, 3) == 1s);
    BOOST_CHECK(idle_allowance({.core = 2, .keep_alive = 1s, .core_timeout = true}, 1) == 1s);
}

constexpr limits elastic{.core = 2, .max = 128};

BOOST_AUTO_TEST_CASE(a_wholly_blocked_pool_doubles_within_its_backlog_and_its_max) {
    BOOST_TEST(threads_for_stall(elastic, {.threads = 16, .blocked = 16, .backlog = 99, .cpus = 8}) == 16U);
    BOOST_TEST(threads_for_stall(elastic, {.threads = 16, .blocked = 16, .backlog = 3, .cpus = 8}) == 3U);
    BOOST_TEST(threads_for_stall(elastic, {.threads = 120, .blocked = 120, .backlog = 99, .cpus = 8}) == 8U);
    BOOST_TEST(threads_for_stall(elastic, {.threads = 130, .blocked = 130, .backlog = 99, .cpus = 8}) == 0U);
}

BOOST_AUTO_TEST_CASE(a_partly_blocked_pool_grows_by_half) {
    BOOST_TEST(threads_for_stall(elastic, {.threads = 11, .blocked = 10, .backlog = 99, .cpus = 8}) == 5U);
    BOOST_TEST(threads_for_stall(elastic, {.threads = 2, .blocked = 1, .backlog = 99, .cpus = 8}) == 1U);
}

BOOST_AUTO_TEST_CASE(no_thread_starts_while_core_or_every_cpu_is_computing) {
    BOOST_TEST(threads_for_stall(elastic, {.threads = 12, .blocked = 10, .backlog = 99, .cpus = 8}) == 0U);
    BOOST_TEST(threads_for_stall(elastic, {.threads = 2, .blocked = 1, .backlog = 99, .cpus = 1}) == 0U);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_CASE(waking_doubles_the_awake_workers_within_the_sleepers_and_the_cpus) {
    BOOST_TEST(detail::most_to_wake(0, 63, 64) == 1U);
    BOOST_TEST(detail::most_to_wake(7, 57, 64) == 8U);
    BOOST_TEST(detail::most_to_wake(7, 3, 64) == 3U);
    BOOST_TEST(detail::most_to_wake(7, 57, 2) == 2U);
}

} // namespace
} // namespace bellows::test
