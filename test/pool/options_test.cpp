// A pool's options: their defaults and checks, the presets, and changes while it runs.

#include "pool/validation.hpp"
#include "support/busy_pool.hpp"

#include <bellows/lane.hpp>

#include <stdexcept>
#include <thread>
#include <vector>

namespace bellows::test {
namespace {

BOOST_AUTO_TEST_SUITE(checking_options)

/// What a negative size becomes.
constexpr auto minus_two = static_cast<std::size_t>(-2);

std::pair<std::size_t, std::size_t> sizes_on_64_cpus(options wanted) {
    const detail::limits sizes = detail::limits_of(detail::resolved(std::move(wanted), 64));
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

BOOST_FIXTURE_TEST_SUITE(presets, latch)

BOOST_AUTO_TEST_CASE(fixed_and_scheduled_queue_whatever_their_threads_cannot_take) {
    for (const options& preset : {fixed(2), scheduled(2)}) {
        latch held;
        thread_pool pool(preset);
        occupy(pool, held, 2);
        const future<int> queued = pool.submit(returning(1));
        BOOST_TEST(!queued.wait_for(5ms));
        held.open();
        BOOST_TEST(queued.get() == 1);
    }
}

BOOST_AUTO_TEST_CASE(cached_reuses_idle_threads_starts_others_and_never_queues) {
    thread_pool pool(cached(3));
    for (int i = 0; i < 10; ++i) pool.submit(nothing).wait();
    BOOST_TEST(pool.stats().threads == 1U);
    occupy(pool, *this, 3);
    BOOST_TEST(pool.try_execute(nothing) == errc::saturated);
    open();
}

BOOST_AUTO_TEST_CASE(single_keeps_strict_order_also_after_a_task_throws) {
    journal events;
    options settings = single();
    settings.on_error = events.errors();
    thread_pool pool(settings);
    for (const auto& task : {events.entry("a"), throwing("b"), events.entry("c")}) pool.execute(task);
    pool.join();
    BOOST_TEST(events.text() == "a b c");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(reconfiguring, latch)

BOOST_AUTO_TEST_CASE(one_call_moves_both_sizes_either_way_without_waiting_for_tasks) {
    thread_pool pool(options{.core_threads = 2, .max_threads = 4, .capacity = 0});
    pool.reconfigure({.core_threads = 16, .max_threads = 32});
    occupy(pool, *this, 32);
    pool.reconfigure({.core_threads = 1, .max_threads = 1});
    BOOST_TEST(pool.stats().threads == 32U);
    open();
    await_threads(pool, 1);
    pool.wait_idle();
    BOOST_TEST(pool.stats().completed == 32U);
    BOOST_TEST(pool.stats().threads == 1U);
}

BOOST_AUTO_TEST_CASE(raising_max_starts_queued_tasks_with_no_further_submission) {
    for (const growth_rule rule : {growth_rule::when_stalled, growth_rule::eager}) {
        busy_pool pool({.capacity = 10, .growth = rule});
        latch held;
        for (int i = 0; i < 3; ++i) pool.execute(held.holder());
        pool.reconfigure({.max_threads = 4});
        held.await_arrivals(3);
        BOOST_TEST(pool.stats().threads == 4U);
        held.open();
        pool.release_and_drain();
    }
}

BOOST_AUTO_TEST_CASE(raising_core_starts_a_thread_for_each_queued_task_and_no_more) {
    busy_pool pool({.growth = growth_rule::when_full});
    for (int i = 0; i < 3; ++i) pool.execute(holder());
    pool.reconfigure({.core_threads = 8, .max_threads = 8});
    await_arrivals(3);
    BOOST_TEST(pool.stats().threads == 4U);
    open();
}

BOOST_AUTO_TEST_CASE(a_capacity_below_the_depth_loses_nothing_and_admits_nothing_until_there_is_room) {
    latch second;
    latch third;
    busy_pool pool({.capacity = 10});
    for (int i = 1; i <= 10; ++i) pool.execute(i == 5 ? second.holder() : i == 6 ? third.holder() : nothing);
    pool.reconfigure({.capacity = 5});
    BOOST_TEST(pool.try_execute(nothing) == errc::saturated);
    pool.release();
    second.await_arrivals(1);
    BOOST_TEST(pool.try_execute(nothing) == errc::saturated);
    second.open();
    third.await_arrivals(1);
    BOOST_TEST(!pool.try_execute(nothing));
    third.open();
    pool.wait_idle();
    BOOST_TEST(pool.stats().completed == 12U);
}

BOOST_AUTO_TEST_CASE(a_new_keep_alive_and_core_timeout_reach_workers_that_already_sleep) {
    thread_pool pool(options{.core_threads = 1, .max_threads = 3, .keep_alive = forever, .capacity = 0});
    occupy(pool, *this, 3);
    open();
    pool.wait_idle();
    pool.reconfigure({.keep_alive = 1ms});
    await_threads(pool, 1);
    pool.reconfigure({.core_timeout = true});
    await_threads(pool, 0);
    BOOST_TEST(pool.configuration().core_threads.value() == 1U);
}

BOOST_AUTO_TEST_CASE(a_new_policy_applies_to_the_next_task) {
    busy_pool pool({.capacity = 0});
    pool.reconfigure({.on_saturation = discard_policy{}});
    pool.execute(nothing);
    BOOST_TEST(pool.stats().discarded == 1U);
    BOOST_CHECK(pool.configuration().on_saturation.target<discard_policy>() != nullptr);
}

BOOST_AUTO_TEST_CASE(a_pool_of_size_zero_can_be_given_threads_for_what_it_has_queued) {
    thread_pool pool(0);
    const future<void> queued = pool.submit(nothing);
    pool.reconfigure({.max_threads = 1});
    BOOST_TEST(queued.wait_for(failure_timeout));
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace
} // namespace bellows::test
