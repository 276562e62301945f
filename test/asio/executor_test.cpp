// The executor's properties, what a handler is promised on a saturated pool, and gate().

#include "counting_allocator.hpp"
#include "support/asio_harness.hpp"

#include <bellows/lane.hpp>

#include <boost/asio/any_completion_executor.hpp>
#include <boost/asio/strand.hpp>
#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <array>
#include <memory>
#include <mutex>
#include <vector>

namespace bellows::test {
namespace {

namespace execution = asio::execution;
using executor = thread_pool::executor_type;

static_assert(execution::is_executor<executor>::value && execution::is_executor<gate_executor>::value);
static_assert(std::is_nothrow_copy_constructible_v<executor>);
static_assert(sizeof(asio::strand<executor>) <= 3 * sizeof(void*), "it would allocate in any_io_executor");

/// Whether `submit`, called on a worker, runs the function that it is given before it returns.
bool runs_inline_on_worker(const std::function<void(thread_pool&, std::function<void()>)>& submit) {
    bool ran = false;
    bool ran_inline = false;
    thread_pool pool(1);
    asio::post(pool, [&] {
        submit(pool, [&] { ran = true; });
        ran_inline = ran;
    });
    pool.join();
    BOOST_TEST(ran);
    return ran_inline;
}

bool is_saturation(const rejected_execution& error) { return error.code() == errc::saturated; }

std::vector<saturation_policy> every_policy() {
    return {abort_policy{}, caller_runs_policy{}, discard_policy{}, discard_oldest_policy{}, block_policy{}};
}

BOOST_AUTO_TEST_SUITE(executor_properties)

BOOST_AUTO_TEST_CASE(the_defaults_are_those_of_asio) {
    thread_pool pool(3);
    const executor plain = pool.get_executor();
    BOOST_TEST((asio::query(plain, execution::blocking) == execution::blocking.possibly));
    BOOST_TEST((asio::query(plain, execution::relationship) == execution::relationship.fork));
    BOOST_TEST((asio::query(plain, execution::outstanding_work) == execution::outstanding_work.untracked));
    BOOST_TEST((asio::query(plain, execution::mapping) == execution::mapping.thread));
    BOOST_TEST((asio::query(plain, execution::allocator) == std::allocator<void>()));
    BOOST_TEST(asio::query(plain, execution::occupancy) == 3U);
    BOOST_TEST(&asio::query(plain, execution::context) == &pool);
    BOOST_TEST(&asio::make_strand(pool).context() == &static_cast<asio::execution_context&>(pool));
}

BOOST_AUTO_TEST_CASE(each_property_is_set_and_unset_apart_from_the_others) {
    thread_pool pool(1);
    const auto all = asio::require(pool.get_executor(), execution::blocking.never,
                                   execution::relationship.continuation, execution::outstanding_work.tracked);
    BOOST_TEST((asio::query(all, execution::blocking) == execution::blocking.never));
    BOOST_TEST((asio::query(all, execution::outstanding_work) == execution::outstanding_work.tracked));

    const auto always = asio::require(all, execution::blocking.always);
    BOOST_TEST((asio::query(always, execution::blocking) == execution::blocking.always));
    BOOST_TEST((asio::query(always, execution::relationship) == execution::relationship.continuation));

    const executor none = asio::require(always, execution::blocking.possibly, execution::relationship.fork,
                                        execution::outstanding_work.untracked);
    BOOST_TEST((none == pool.get_executor()));
}

BOOST_AUTO_TEST_CASE(executors_are_equal_with_the_same_pool_and_properties) {
    thread_pool pool(1);
    thread_pool other(1);
    const executor plain = pool.get_executor();
    BOOST_TEST((plain == pool.executor()));
    BOOST_TEST((plain != other.get_executor()));
    BOOST_TEST((plain != asio::require(plain, execution::blocking.never)));
    BOOST_TEST((plain != asio::require(plain, execution::relationship.continuation)));
    BOOST_TEST((asio::any_io_executor(plain) == asio::any_io_executor(pool.get_executor())));
}

BOOST_AUTO_TEST_CASE(only_its_own_workers_are_running_in_this_thread) {
    thread_pool pool(1);
    thread_pool other(1);
    const body inside = [&] { return pool.get_executor().running_in_this_thread(); };
    BOOST_TEST(!inside());
    BOOST_TEST(pool.submit(inside).get());
    BOOST_TEST(!other.submit(inside).get());
}

BOOST_AUTO_TEST_CASE(on_a_worker_dispatch_is_inline_and_post_and_defer_are_not) {
    BOOST_TEST(runs_inline_on_worker([](thread_pool& pool, auto f) { asio::dispatch(pool, f); }));
    BOOST_TEST(!runs_inline_on_worker([](thread_pool& pool, auto f) { asio::post(pool, f); }));
    BOOST_TEST(!runs_inline_on_worker([](thread_pool& pool, auto f) { asio::defer(pool, f); }));
}

BOOST_AUTO_TEST_CASE(the_members_of_the_networking_ts_agree) {
    const std::allocator<void> memory;
    BOOST_TEST(
        runs_inline_on_worker([&](thread_pool& pool, auto f) { pool.executor().dispatch(f, memory); }));
    BOOST_TEST(!runs_inline_on_worker([&](thread_pool& pool, auto f) { pool.executor().post(f, memory); }));
    BOOST_TEST(!runs_inline_on_worker([&](thread_pool& pool, auto f) { pool.executor().defer(f, memory); }));
}

BOOST_AUTO_TEST_CASE(type_erased_executors_keep_the_blocking_property) {
    BOOST_TEST(runs_inline_on_worker(
        [](thread_pool& pool, auto f) { asio::any_completion_executor(pool.get_executor()).execute(f); }));
    BOOST_TEST(!runs_inline_on_worker(
        [](thread_pool& pool, auto f) { asio::post(asio::any_io_executor(pool.get_executor()), f); }));
}

BOOST_AUTO_TEST_CASE(dispatch_from_outside_goes_to_a_worker) {
    bool on_worker = false;
    thread_pool pool(1);
    asio::dispatch(pool, [&] { on_worker = pool.get_executor().running_in_this_thread(); });
    pool.join();
    BOOST_TEST(on_worker);
}

BOOST_AUTO_TEST_CASE(blocking_always_returns_after_the_function) {
    thread_pool pool(1);
    bool on_worker = false;
    asio::require(pool.get_executor(), execution::blocking.always).execute([&] {
        on_worker = pool.get_executor().running_in_this_thread();
    });
    BOOST_TEST(on_worker);
    BOOST_TEST(runs_inline_on_worker([](thread_pool& own, auto f) {
        asio::require(own.get_executor(), execution::blocking.always).execute(f);
    }));
}

BOOST_AUTO_TEST_CASE(blocking_always_fails_when_the_pool_stops_first) {
    latch held;
    thread_pool pool(1);
    occupy(pool, held);
    const std::jthread stopper([&] {
        await([&] { return pool.stats().queued_handlers == 1; });
        pool.stop();
    });
    const auto always = asio::require(pool.get_executor(), execution::blocking.always);
    BOOST_CHECK_THROW(always.execute([] {}), rejected_execution);
    held.open();
}

BOOST_AUTO_TEST_CASE(the_last_copy_of_a_tracked_executor_lets_the_pool_terminate) {
    thread_pool pool(1);
    thread_pool other(1);
    auto first = asio::require(pool.get_executor(), execution::outstanding_work.tracked);
    auto copy = first;
    auto moved = std::move(first);
    pool.shutdown();
    copy = asio::require(other.get_executor(), execution::outstanding_work.tracked);
    BOOST_TEST(!pool.await_termination(short_time));
    moved = copy;
    BOOST_TEST(pool.await_termination(failure_timeout));
}

BOOST_AUTO_TEST_CASE(a_large_function_uses_the_required_allocator) {
    allocation_counts counts;
    thread_pool pool(1);
    const counting_allocator<void> memory(counts);
    const auto counted = asio::require(pool.get_executor(), execution::allocator(memory));
    BOOST_TEST((asio::query(counted, execution::allocator) == memory));
    BOOST_TEST((asio::require(counted, execution::allocator) == pool.get_executor()));

    int live_in_call = -1;
    counted.execute([&, ballast = std::array<char, 256>{}] { live_in_call = counts.live + ballast[0]; });
    pool.join();
    BOOST_TEST(counts.made == 1);
    BOOST_TEST(live_in_call == 0);
}

BOOST_AUTO_TEST_CASE(an_exception_from_a_handler_goes_to_on_error_and_the_worker_goes_on) {
    int reported = 0;
    bool went_on = false;
    thread_pool pool(
        {.max_threads = 1, .on_error = [&](auto error) { reported += holds<body_error>(error); }});
    const auto strand = asio::make_strand(pool);
    asio::post(pool, throwing());
    asio::post(strand, throwing());
    asio::post(strand, [&] { went_on = true; });
    pool.join();
    BOOST_TEST(reported == 2);
    BOOST_TEST(went_on);
}

BOOST_AUTO_TEST_CASE(one_thread_runs_handlers_in_the_order_posted) {
    std::vector<int> order;
    thread_pool pool(1);
    for (int i = 0; i < 1000; ++i)
        asio::post(pool, [&order, owned = std::make_unique<int>(i)] { order.push_back(*owned); });
    pool.join();
    BOOST_TEST(order.size() == 1000U);
    BOOST_TEST(std::ranges::is_sorted(order));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(handlers_and_tasks)

BOOST_AUTO_TEST_CASE(a_saturated_pool_queues_and_counts_handlers_under_every_policy) {
    for (const saturation_policy& policy : every_policy()) {
        latch held;
        std::atomic<int> ran{0};
        const auto count = [&] { ++ran; };
        thread_pool pool(one_thread(2, policy));
        saturate(pool, held);
        for (int i = 0; i < 100; ++i) {
            asio::post(pool, count);
            asio::dispatch(pool, count);
            asio::defer(pool, count);
        }
        BOOST_TEST(ran == 0);
        BOOST_TEST(pool.stats().queued_handlers == 300U);
        BOOST_TEST(pool.stats().queued == 2U);
        held.open();
        pool.join();
        BOOST_TEST(ran == 300);
    }
}

BOOST_AUTO_TEST_CASE(queued_handlers_take_none_of_the_capacity) {
    latch held;
    thread_pool pool(one_thread(3));
    occupy(pool, held);
    for (int i = 0; i < 10; ++i) asio::post(pool, [] {});
    int admitted = 0;
    for (int i = 0; i < 10; ++i) admitted += !pool.try_execute([] {});
    BOOST_TEST(admitted == 3);
    held.open();
}

/// Fills the queue before each of its suspensions, and counts those that ended on the pool.
asio::awaitable<int> resume_while_saturated(thread_pool& pool) {
    int on_pool = 0;
    for (int i = 0; i < 20; ++i) {
        while (!pool.try_execute([] {})) {
        }
        co_await sleep(0ms);
        on_pool += pool.get_executor().running_in_this_thread();
    }
    co_return on_pool;
}

BOOST_AUTO_TEST_CASE(a_strand_and_a_coroutine_finish_while_new_tasks_are_refused) {
    for (const saturation_policy& policy : every_policy()) {
        outcome result;
        thread_pool pool(one_thread(4, policy));
        spawn(resume_while_saturated(pool), result.on(asio::make_strand(pool)));
        pool.join();
        BOOST_TEST(result.value == 20);
        BOOST_TEST(pool.stats().rejected_saturated == 20U);
    }
}

BOOST_AUTO_TEST_CASE(a_chain_of_posts_under_a_mutex_is_never_inlined) {
    std::mutex mutex;
    int left = 100'000;
    thread_pool pool(one_thread(0, caller_runs_policy{}));
    std::function<void()> link = [&] {
        const std::lock_guard lock(mutex);
        if (--left > 0) asio::post(pool, link);
    };
    asio::post(pool, link);
    pool.join();
    BOOST_TEST(left == 0);
}

BOOST_AUTO_TEST_CASE(blocked_handlers_start_threads_up_to_max_under_every_growth_rule) {
    using enum growth_rule;
    for (const growth_rule rule : {automatic, when_full, when_stalled, eager}) {
        latch held;
        thread_pool pool({.core_threads = 2, .max_threads = 5, .capacity = 10, .growth = rule});
        for (int i = 0; i < 8; ++i) asio::post(pool, held.holder());
        held.await_arrivals(5);
        held.open();
        pool.wait_idle();
        BOOST_TEST(pool.stats().largest_threads == 5U);
    }
}

BOOST_AUTO_TEST_CASE(neither_kind_starves_the_other) {
    std::atomic<bool> go_on{true};
    std::atomic<int> tasks{0};
    std::atomic<int> handlers{0};
    thread_pool pool(1);
    std::function<void()> task = [&] {
        if (++tasks; go_on) pool.execute(task);
    };
    std::function<void()> handler = [&] {
        if (++handlers; go_on) asio::post(pool, handler);
    };
    pool.execute(task);
    asio::post(pool, handler);
    await([&] { return handlers > 1000; });
    await([&, before = tasks.load()] { return tasks > before + 1000; });
    go_on = false;
    pool.join();
    BOOST_TEST(pool.stats().completed == static_cast<unsigned>(tasks));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(gate)

BOOST_AUTO_TEST_CASE(a_post_is_a_task_and_is_bounded) {
    latch held;
    int ran = 0;
    const auto count = [&] { ++ran; };
    thread_pool pool(one_thread(2));
    occupy(pool, held);
    asio::post(pool.gate(), count);
    asio::defer(pool.gate(), count);
    BOOST_CHECK_EXCEPTION(asio::post(pool.gate(), count), rejected_execution, is_saturation);
    BOOST_TEST(pool.stats().queued == 2U);
    held.open();
    pool.join();
    BOOST_TEST(ran == 2);
}

BOOST_AUTO_TEST_CASE(a_post_is_refused_rather_than_run_here_or_blocked) {
    for (const saturation_policy& policy :
         std::vector<saturation_policy>{caller_runs_policy{}, block_policy{}}) {
        latch held;
        thread_pool pool(one_thread(1, policy));
        saturate(pool, held);
        BOOST_CHECK_EXCEPTION(asio::post(pool.gate(), returning(0)), rejected_execution, is_saturation);
        held.open();
    }
}

BOOST_AUTO_TEST_CASE(a_dispatch_may_run_on_the_caller) {
    latch held;
    std::thread::id ran_on;
    thread_pool pool(one_thread(1, caller_runs_policy{}));
    saturate(pool, held);
    asio::dispatch(pool.gate(), [&] { ran_on = std::this_thread::get_id(); });
    BOOST_TEST(ran_on == std::this_thread::get_id());
    held.open();
}

BOOST_AUTO_TEST_CASE(a_lane_has_a_gate_of_its_own) {
    latch held;
    thread_pool pool(2);
    const lane narrow = pool.make_lane({.max_running = 1, .capacity = 0});
    occupy(narrow, held);
    BOOST_CHECK_EXCEPTION(asio::post(narrow.gate(), returning(0)), rejected_execution, is_saturation);
    BOOST_TEST((narrow.gate() != pool.gate()));
    held.open();
}

BOOST_AUTO_TEST_CASE(it_reports_its_blocking_property) {
    thread_pool pool(1);
    const gate_executor never = asio::require(pool.gate(), execution::blocking.never);
    BOOST_TEST((asio::query(pool.gate(), execution::blocking) == execution::blocking.possibly));
    BOOST_TEST((asio::query(never, execution::blocking) == execution::blocking.never));
    BOOST_TEST((asio::require(never, execution::blocking.possibly) == pool.gate()));
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace
} // namespace bellows::test
