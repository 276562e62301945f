// resume_on and co_await of a future, in coroutine types other than Asio's.

#include "support/asio_harness.hpp"

#include <bellows/resume_on.hpp>

#include <boost/test/unit_test.hpp>

#ifdef BELLOWS_TEST_COBALT
#include <boost/cobalt/op.hpp>
#include <boost/cobalt/run.hpp>
#include <boost/cobalt/task.hpp>
#endif

#include <coroutine>
#include <memory>

namespace bellows::test {
namespace {

/// The least that a coroutine type can be: it starts at once, and reports to its first parameter.
struct minimal_task {
    struct promise_type {
        explicit promise_type(outcome& into, const auto&...) : result(into) {}

        minimal_task get_return_object() noexcept { return {}; }
        std::suspend_never initial_suspend() noexcept { return {}; }
        std::suspend_never final_suspend() noexcept { return {}; }
        void return_value(int value) { result.callback()(nullptr, value); }
        void unhandled_exception() { result.callback()(std::current_exception(), 0); }

        outcome& result;
    };
};

minimal_task run_on(outcome&, thread_pool& pool, body task) {
    co_await resume_on(pool);
    co_return task();
}

minimal_task value_of(outcome&, const future<int>& pending) { co_return co_await pending; }

std::thread::id worker_of(thread_pool& pool) {
    return pool.submit([] { return std::this_thread::get_id(); }).get();
}

BOOST_AUTO_TEST_SUITE(ordinary_awaiters)

BOOST_AUTO_TEST_CASE(resume_on_moves_to_a_worker_even_of_a_saturated_pool) {
    latch held;
    outcome result;
    thread_pool pool(one_thread(1));
    const std::thread::id worker = worker_of(pool);
    saturate(pool, held);
    run_on(result, pool, returning(3));
    BOOST_TEST(!result.done());
    held.open();
    pool.join();
    BOOST_TEST(result.value == 3);
    BOOST_TEST(result.thread == worker);
}

BOOST_AUTO_TEST_CASE(a_pending_future_resumes_each_of_its_waiters_on_a_worker) {
    latch held;
    outcome first;
    outcome second;
    thread_pool pool(1);
    const std::thread::id worker = worker_of(pool);
    const future<int> pending = pool.submit(held_on(held));
    value_of(first, pending);
    value_of(second, pending);
    held.open();
    pool.join();
    BOOST_TEST(first.value + second.value == 2);
    BOOST_TEST(first.thread == worker);
    BOOST_TEST(second.thread == worker);
}

BOOST_AUTO_TEST_CASE(a_ready_future_throws_without_suspending) {
    outcome result;
    thread_pool pool(1);
    const future<int> failed = pool.submit(throwing());
    failed.wait();
    value_of(result, failed);
    BOOST_TEST(holds<body_error>(result.failure));
}

BOOST_AUTO_TEST_CASE(cancelling_or_stopping_resumes_the_waiter_with_the_reason) {
    latch held;
    outcome cancelled;
    outcome stopped;
    thread_pool pool(1);
    occupy(pool, held);
    const future<int> first = pool.submit(returning(1));
    const future<int> second = pool.submit(returning(2));
    value_of(cancelled, first);
    value_of(stopped, second);
    first.cancel();
    BOOST_TEST(cancelled.error() == errc::cancelled);
    pool.stop();
    BOOST_TEST(stopped.error() == errc::shut_down);
    held.open();
}

minimal_task count_through_futures(outcome&, thread_pool& pool, int last) {
    int count = 0;
    while (count < last) {
        const auto next = co_await pool.submit([count] { return std::make_unique<int>(count + 1); });
        count = *next;
    }
    co_return count;
}

BOOST_AUTO_TEST_CASE(a_long_loop_of_awaited_futures_does_not_grow_the_stack) {
    outcome result;
    thread_pool pool(1);
    count_through_futures(result, pool, 50'000);
    await([&] { return result.done(); });
    BOOST_TEST(result.value == 50'000);
}

#ifdef BELLOWS_TEST_COBALT

BOOST_AUTO_TEST_CASE(a_cobalt_task_awaits_an_offload_a_future_and_a_move) {
    thread_pool pool(1);
    const body on_worker = [&] { return pool.get_executor().running_in_this_thread(); };
    const auto visit = [&]() -> boost::cobalt::task<int> {
        int as_promised = co_await pool.async_submit(on_worker, boost::cobalt::use_op);
        as_promised += !on_worker();
        const future<int> pending = pool.submit(on_worker);
        as_promised += co_await pending;
        co_await resume_on(pool);
        as_promised += on_worker();
        // A Cobalt task must end on its own executor, where an offload returns to.
        co_await pool.async_submit(on_worker, boost::cobalt::use_op);
        co_return as_promised + !on_worker();
    };
    BOOST_TEST(boost::cobalt::run(visit()) == 5);
}

#endif

BOOST_AUTO_TEST_SUITE_END()

} // namespace
} // namespace bellows::test
