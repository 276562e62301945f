// Programs written for asio::thread_pool, run on both pools. They stand outside namespace bellows, so that
// only argument-dependent lookup serves their unqualified calls.

#include "support/asio_harness.hpp"

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <memory>
#include <tuple>
#include <vector>

namespace {

namespace asio = boost::asio;
using bellows::test::await;
using bellows::test::latch;
using bellows::test::short_time;

using pools = std::tuple<asio::thread_pool, bellows::thread_pool>;

class logging_service final : public asio::execution_context::service {
public:
    using key_type = logging_service;
    static inline asio::execution_context::id id;

    explicit logging_service(asio::execution_context& context, std::vector<int>* log = nullptr)
        : service(context), log_(log) {}

    ~logging_service() override { log_->push_back(2); }

private:
    void shutdown() override { log_->push_back(1); }

    std::vector<int>* log_;
};

asio::awaitable<int> answer_later() {
    co_await bellows::test::sleep(std::chrono::milliseconds(1));
    co_return 42;
}

BOOST_AUTO_TEST_SUITE(drop_in)

BOOST_AUTO_TEST_CASE_TEMPLATE(join_waits_for_work_that_work_posts, Pool, pools) {
    std::atomic<int> ran{0};
    const auto count = [&] { ++ran; };
    Pool pool(2);
    post(pool, [&] {
        dispatch(pool, count);
        defer(pool, count);
        post(pool.get_executor(), count);
    });
    pool.join();
    BOOST_TEST(ran == 3);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_strand_runs_handlers_one_at_a_time_and_in_order, Pool, pools) {
    std::vector<int> order;
    Pool pool(4);
    const auto strand = make_strand(pool);
    for (int i = 0; i < 2000; ++i) post(strand, [&order, i] { order.push_back(i); });
    pool.wait();
    BOOST_TEST(order.size() == 2000U);
    BOOST_TEST(std::ranges::is_sorted(order));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_bound_handler_runs_on_the_pool, Pool, pools) {
    bool on_pool = false;
    Pool pool(1);
    asio::io_context io;
    post(io, bind_executor(pool, [&] { on_pool = pool.get_executor().running_in_this_thread(); }));
    io.run();
    pool.join();
    BOOST_TEST(on_pool);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(futures_get_the_results_of_functions_and_coroutines, Pool, pools) {
    Pool pool(2);
    BOOST_TEST(post(pool, asio::use_future(bellows::test::returning(7))).get() == 7);
    BOOST_TEST(co_spawn(pool, answer_later(), asio::use_future).get() == 42);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(join_waits_for_a_work_guard, Pool, pools) {
    std::atomic<bool> released{false};
    Pool pool(1);
    const std::jthread owner([&released, guard = make_work_guard(pool)]() mutable {
        // Long enough for a join that ignores the guard to return.
        std::this_thread::sleep_for(short_time);
        released = true;
        guard.reset();
    });
    pool.join();
    BOOST_TEST(released);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(join_waits_for_a_timer, Pool, pools) {
    bool fired = false;
    Pool pool(1);
    asio::steady_timer timer(pool, short_time);
    timer.async_wait([&](bellows::error_code error) { fired = !error; });
    pool.join();
    BOOST_TEST(fired);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(stop_leaves_queued_handlers_for_the_destructor, Pool, pools) {
    latch held;
    const auto ran = std::make_shared<bool>(false);
    {
        Pool pool(1);
        post(pool, held.holder());
        held.await_arrivals(1);
        post(pool, [ran] { *ran = true; });
        pool.stop();
        held.open();
        pool.join();
        post(pool, [ran] { *ran = true; });
        BOOST_TEST(ran.use_count() == 3);
    }
    BOOST_TEST(!*ran);
    BOOST_TEST(ran.use_count() == 1);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_pool_of_size_zero_runs_on_the_attached_thread, Pool, pools) {
    std::thread::id ran_on;
    Pool pool(0);
    post(pool, [&] {
        ran_on = std::this_thread::get_id();
        pool.stop();
    });
    pool.attach();
    BOOST_TEST(ran_on == std::this_thread::get_id());
}

BOOST_AUTO_TEST_CASE_TEMPLATE(an_attached_thread_adds_to_the_workers_until_join, Pool, pools) {
    latch held;
    Pool pool(1);
    std::thread attached([&] { pool.attach(); });
    post(pool, held.holder());
    post(pool, held.holder());
    held.await_arrivals(2);
    BOOST_TEST(asio::query(pool.get_executor(), asio::execution::occupancy) == 2U);
    held.open();
    pool.join();
    attached.join();
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_service_is_found_then_shut_down_then_destroyed, Pool, pools) {
    std::vector<int> log;
    {
        Pool pool(1);
        BOOST_TEST(!has_service<logging_service>(pool));
        const logging_service& made = make_service<logging_service>(pool, &log);
        BOOST_TEST(&use_service<logging_service>(pool) == &made);
    }
    // Newer versions of Asio shut their own pool's services down twice.
    log.erase(std::unique(log.begin(), log.end()), log.end());
    BOOST_TEST(log == (std::vector{1, 2}));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(destruction_frees_a_suspended_coroutine, Pool, pools) {
    const auto suspended = std::make_shared<std::atomic<bool>>(false);
    bellows::test::outcome result;
    {
        Pool pool(1);
        const auto wait_long = [](Pool& home, auto flag) -> asio::awaitable<int> {
            post(home, [&raised = *flag] { raised = true; });
            co_await bellows::test::sleep(std::chrono::hours(1));
            co_return 0;
        };
        bellows::test::spawn(wait_long(pool, suspended), result.on(pool.get_executor()));
        await([&] { return suspended->load(); });
    }
    BOOST_TEST(suspended.use_count() == 1);
    BOOST_TEST(!result.done());
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace
