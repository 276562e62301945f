// The pool, or something that waits for it, is destroyed by code that the pool is calling.

#include "stress/watchdog.hpp"
#include "support/busy_pool.hpp"

#include <bellows/lane.hpp>

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/test/unit_test.hpp>

#include <memory>

namespace bellows::test {
namespace {

namespace asio = boost::asio;

/// A pool on the heap, which whoever calls `destroy` ends.
struct doomed_pool : watchdog {
    void make(options settings) {
        // The core holds the hooks, so their captures show when the pool's last thread has left it.
        settings.on_thread_stop = [freed = on_destruction([this] { core_freed.arrive(); }),
                                   hook = settings.on_thread_stop] {
            if (hook) hook();
        };
        pool = new thread_pool(std::move(settings));
    }

    void destroy() {
        delete pool;
        log.add("destroyed");
    }

    std::function<void()> destroyer() {
        return [this] { destroy(); };
    }

    std::string final_log() {
        core_freed.await_arrivals(1);
        return log.text();
    }

    journal log;
    latch held;
    latch core_freed;
    thread_pool* pool = nullptr;
};

asio::awaitable<void> sleep_for_ever(latch& started) {
    asio::steady_timer timer(co_await asio::this_coro::executor, asio::steady_timer::time_point::max());
    started.arrive();
    co_await timer.async_wait(asio::use_awaitable);
}

} // namespace

BOOST_FIXTURE_TEST_SUITE(last_owner, doomed_pool)

BOOST_AUTO_TEST_CASE(the_only_worker_destroys_the_pool_and_the_backlog_runs_first) {
    make(fixed(1));
    occupy(*pool, held);
    pool->execute(destroyer());
    pool->execute(log.entry("queued"));
    held.open();
    BOOST_TEST(final_log() == "queued destroyed");
}

BOOST_AUTO_TEST_CASE(a_task_that_fills_its_lane_destroys_the_pool_and_the_backlog_runs_first) {
    make(fixed(2));
    {
        const lane side = pool->make_lane({.max_running = 1});
        occupy(side, held);
        side.execute(destroyer());
        side.execute(log.entry("queued"));
    }
    held.open();
    BOOST_TEST(final_log() == "queued destroyed");
}

BOOST_AUTO_TEST_CASE(a_periodic_job_destroys_the_pool_and_runs_no_more) {
    make(fixed(1));
    pool->schedule_at_fixed_rate(0s, 1ns, destroyer()).wait();
    BOOST_TEST(final_log() == "destroyed");
}

BOOST_AUTO_TEST_CASE(a_task_that_is_run_by_its_waiter_destroys_the_pool) {
    make(fixed(1));
    pool->execute([this] {
        pool->submit(destroyer()).get();
        log.add("parent");
    });
    BOOST_TEST(final_log() == "destroyed parent");
}

BOOST_AUTO_TEST_CASE(a_task_that_is_run_by_its_submitter_destroys_the_pool) {
    make(one_thread({.capacity = 0, .on_saturation = caller_runs_policy{}}));
    pool->execute(until_stopped(held));
    pool->submit(destroyer()).get();
    BOOST_TEST(final_log() == "destroyed");
}

BOOST_AUTO_TEST_CASE(on_terminated_destroys_the_pool) {
    make({.on_terminated = destroyer()});
    pool->submit(log.entry("task")).get();
    pool->shutdown();
    BOOST_TEST(final_log() == "task destroyed");
}

BOOST_AUTO_TEST_CASE(the_hook_of_a_retiring_worker_destroys_the_pool) {
    make({.core_threads = 0, .keep_alive = 0s, .on_thread_stop = destroyer()});
    pool->execute(log.entry("task"));
    BOOST_TEST(final_log() == "task destroyed");
}

BOOST_AUTO_TEST_CASE(a_blocked_submitter_is_refused_when_a_task_destroys_the_pool) {
    make(one_thread({.capacity = 0, .on_saturation = block_policy{}}));
    pool->execute([this] {
        await([this] { return pool->stats().waiters == 1; });
        destroy();
    });
    BOOST_TEST(error_from([this] { pool->execute(nothing); }) == errc::shut_down);
    BOOST_TEST(final_log() == "destroyed");
}

BOOST_AUTO_TEST_CASE(no_hook_is_called_once_the_destructor_has_returned) {
    make({.after_task = [this](const task_info&, const std::exception_ptr&) { log.add("after_task"); },
          .on_error = log.errors()});
    pool->execute([capture = on_destruction(destroyer())] { throwing("as planned")(); });
    const std::string events = final_log();
    BOOST_TEST(events.ends_with("destroyed"), events);
}

BOOST_AUTO_TEST_CASE(the_policy_is_not_asked_again_once_its_victim_has_destroyed_the_pool) {
    make(one_thread({.capacity = 1, .on_saturation = [this](const saturation& state) {
                         log.add("policy");
                         return discard_oldest_policy{}(state);
                     }}));
    pool->execute(until_stopped(held));
    pool->execute(on_destruction(destroyer()));
    error_from([this] { pool->execute(nothing); });
    BOOST_TEST(final_log() == "policy destroyed");
}

BOOST_AUTO_TEST_CASE(a_capture_destroys_the_event_loop_that_waits_for_its_task) {
    make(fixed(1));
    occupy(*pool, held);
    auto* const home = new asio::io_context;
    pool->async_submit(on_destruction([home] { delete home; }),
                       asio::bind_executor(*home, [this](const std::exception_ptr&) { log.add("handler"); }));
    held.open();
    destroy();
    BOOST_TEST(final_log() == "destroyed");
}

BOOST_AUTO_TEST_CASE(a_capture_destroys_the_future_that_is_cancelling_its_task) {
    make(fixed(1));
    auto* const handle = new future<void>;
    *handle = pool->schedule_after(1h, on_destruction([handle] { delete handle; }));
    BOOST_TEST(handle->cancel());
    destroy();
    BOOST_TEST(final_log() == "destroyed");
}

BOOST_AUTO_TEST_CASE(the_destructor_serves_a_worker_that_waits_behind_a_suspended_coroutine) {
    make(fixed(1));
    {
        asio::io_context home;
        const lane side = pool->make_lane({.max_running = 1});
        side.async_spawn(sleep_for_ever(held), asio::bind_executor(home, [](const std::exception_ptr&) {}));
        held.await_arrivals(1);
        pool->execute([child = side.submit(log.entry("child"))] { child.wait(); });
        destroy();
    }
    BOOST_TEST(final_log() == "child destroyed");
}

BOOST_AUTO_TEST_CASE(stopping_hands_back_the_tasks_of_a_lane_that_has_no_handle_left) {
    // The lane's task ends as soon as it sees the stop, which races with the hand-back.
    for (int attempt = 0; attempt < 200; ++attempt) {
        latch started;
        thread_pool stopping(1);
        {
            const lane side = stopping.make_lane({.max_running = 1});
            side.execute([&] {
                started.arrive();
                while (stopping.state() == pool_state::running) std::this_thread::yield();
            });
            side.execute(nothing);
        }
        started.await_arrivals(1);
        BOOST_TEST_REQUIRE(stopping.shutdown_now().size() == 1U);
    }
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace bellows::test
