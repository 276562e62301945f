// The decisions that need no thread and no clock: the rules, and the checks of options.

#include "pool/validation.hpp"
#include "scheduler/rules.hpp"
#include "support/observing.hpp"

#include <bellows/lane.hpp>

#include <stdexcept>

namespace bellows::test {
namespace {

using namespace detail;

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

BOOST_AUTO_TEST_SUITE(checking_options)

/// What a negative size becomes.
constexpr auto minus_two = static_cast<std::size_t>(-2);

std::pair<std::size_t, std::size_t> sizes_on_64_cpus(options wanted) {
    const limits sizes = limits_of(resolved(std::move(wanted), 64));
    return {sizes.core, sizes.max};
}

void check_complaint(std::string_view field, const std::function<void()>& call) {
    const std::string complaint = message_from<std::invalid_argument>(call);
    BOOST_TEST(contains(complaint, field));
    // The fix follows the fault.
    BOOST_TEST(contains(complaint, "; "));
}

BOOST_AUTO_TEST_CASE(sizes_left_out_follow_the_cpus_and_each_other) {
    using sizes = std::pair<std::size_t, std::size_t>;
    BOOST_CHECK(sizes_on_64_cpus({}) == sizes(64, 64));
    BOOST_CHECK(sizes_on_64_cpus({.max_threads = 8}) == sizes(8, 8));
    BOOST_CHECK(sizes_on_64_cpus({.max_threads = 100}) == sizes(64, 100));
    BOOST_CHECK(sizes_on_64_cpus({.core_threads = 100}) == sizes(100, 100));
    BOOST_CHECK(sizes_on_64_cpus({.core_threads = 0}) == sizes(0, 1));
}

BOOST_AUTO_TEST_CASE(impossible_pool_options_name_the_field_and_the_fix) {
    const auto factory = [](std::function<void()> body) { return std::thread(std::move(body)); };
    const std::pair<std::string_view, options> cases[] = {
        {"core_threads", {.core_threads = minus_two}},
        {"core_threads", {.core_threads = 3, .max_threads = 2}},
        {"max_threads", {.max_threads = 0}},
        {"max_threads", {.max_threads = thread_limit + 1}},
        {"max_threads", fixed(0)},
        {"keep_alive", {.keep_alive = -1ns}},
        {"capacity", {.capacity = minus_two}},
        {"queue", {.queue = static_cast<queue_kind>(9)}},
        {"growth", {.growth = static_cast<growth_rule>(9)}},
        {"on_saturation", {.on_saturation = nullptr}},
        {"stack_size", {.stack_size = 1}},
        {"stack_size", {.thread_factory = factory, .stack_size = 1 << 20}},
        {"affinity", {.affinity = {1'000'000}}},
        {"blocked_signals", {.blocked_signals = std::vector{-1}}},
        {"max_waiters", {.max_waiters = minus_two}},
        {"shed", {.shed = shedding{.target = 0ms}}},
        {"shed", {.shed = shedding{.interval = -1ms}}}};
    for (const auto& each : cases) check_complaint(each.first, [&] { const thread_pool pool(each.second); });
    check_complaint("threads is -2", [] { const thread_pool pool(minus_two); });
}

BOOST_AUTO_TEST_CASE(impossible_lane_options_name_the_field_and_the_fix) {
    thread_pool pool(1);
    const lane taken = pool.make_lane({.name = "taken"});
    const std::pair<std::string_view, lane_options> cases[] = {
        {"max_running", {.max_running = 0}},   {"max_running", {.max_running = minus_two}},
        {"capacity", {.capacity = minus_two}}, {"on_saturation", {.on_saturation = nullptr}},
        {"name", {.name = "taken"}},           {"max_wait", {.max_wait = 0s}},
        {"timeout", {.timeout = -1s}}};
    for (const auto& each : cases) check_complaint(each.first, [&] { pool.make_lane(each.second); });
    BOOST_TEST(pool.stats().lanes.size() == 1U);
}

BOOST_AUTO_TEST_CASE(impossible_changes_name_the_field_and_alter_nothing) {
    thread_pool pool(options{.core_threads = 2, .max_threads = 4, .capacity = 7});
    const std::pair<std::string_view, changes> cases[] = {
        {"core_threads", {.core_threads = 5, .capacity = 1}},
        {"max_threads", {.max_threads = 1}},
        {"max_threads", {.core_threads = 0, .max_threads = 0}},
        {"keep_alive", {.core_threads = 3, .keep_alive = -1s}},
        {"capacity", {.max_threads = 9, .capacity = minus_two}},
        {"on_saturation", {.capacity = 1, .on_saturation = saturation_policy()}}};
    for (const auto& each : cases) check_complaint(each.first, [&] { pool.reconfigure(each.second); });
    BOOST_TEST(pool.stats().core_threads == 2U);
    BOOST_TEST(pool.stats().max_threads == 4U);
    BOOST_TEST(pool.configuration().capacity == 7U);
}

BOOST_AUTO_TEST_CASE(options_read_back_as_given_with_the_defaults_filled_in) {
    const thread_pool pool(options{.core_threads = 3, .keep_alive = 2min, .name = "db"});
    const options in_force = pool.configuration();
    BOOST_TEST(in_force.core_threads.value() == 3U);
    BOOST_TEST(in_force.max_threads.value() == 3U);
    BOOST_CHECK(in_force.keep_alive == 120s);
    BOOST_TEST(in_force.name == "db");
    BOOST_TEST(!in_force.core_timeout);
    BOOST_TEST(in_force.capacity == unbounded);
    BOOST_CHECK(in_force.on_saturation.target<abort_policy>() != nullptr);
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace
} // namespace bellows::test
