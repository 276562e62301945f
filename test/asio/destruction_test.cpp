// Offloads in flight when the pool or the caller's context is destroyed.

#include "support/asio_harness.hpp"

#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <vector>

namespace bellows::test {
namespace {

/// A context that offloads come from.
struct caller {
    std::shared_ptr<void> context;
    asio::any_io_executor executor;
    std::function<void()> catch_up; ///< Runs what is ready, if the context has no thread of its own.

    void destroy() {
        executor = nullptr;
        context.reset();
    }
};

template <class Context>
caller caller_on(bool through_strand) {
    const auto context = std::make_shared<Context>(1);
    caller made{context, context->get_executor(), [] {}};
    if (through_strand) made.executor = asio::make_strand(context->get_executor());
    if constexpr (std::is_same_v<Context, asio::io_context>)
        made.catch_up = [&io = *context] { io.restart(), io.poll(); };
    return made;
}

std::vector<caller> every_caller() {
    // No strand over asio::thread_pool: it does not fit in any_io_executor, which then shares it through a
    // fence that ThreadSanitizer cannot follow.
    std::vector<caller> all{caller_on<asio::thread_pool>(false)};
    for (const bool through_strand : {false, true})
        for (const auto make : {caller_on<asio::io_context>, caller_on<thread_pool>})
            all.push_back(make(through_strand));
    return all;
}

/// Three coroutines whose offloads are running, queued and suspended for room. Each body writes to its
/// caller's frame, the running one only once it is asked to stop.
struct offloads_in_flight {
    offloads_in_flight(thread_pool& pool, const caller& from) {
        for (std::size_t i = 0; i < results.size(); ++i) {
            spawn(offload(pool, frames), results[i].on(from.executor));
            await([&] {
                from.catch_up();
                const pool_stats now = pool.stats();
                return started.arrivals() + now.queued + now.waiters == i + 1 && started.arrivals() == 1;
            });
        }
    }

    asio::awaitable<int> offload(thread_pool& pool, std::shared_ptr<int> frame) {
        const body task = [&] {
            until_stopped(started)();
            return ++*frame;
        };
        co_return co_await pool.async_submit(task);
    }

    int bodies_run() const { return *frames; }
    long frames_alive() const { return frames.use_count() - 1; }

    latch started;
    std::array<outcome, 3> results;
    std::shared_ptr<int> frames = std::make_shared<int>(0);
};

BOOST_AUTO_TEST_SUITE(destruction)

BOOST_AUTO_TEST_CASE(the_caller_first_cancels_its_offloads_and_waits_for_the_running_body) {
    for (caller& from : every_caller()) {
        thread_pool pool(one_thread(1, block_policy{}));
        offloads_in_flight offloads(pool, from);
        from.destroy();
        BOOST_TEST(offloads.bodies_run() == 1);
        BOOST_TEST(offloads.frames_alive() == 0);
        BOOST_TEST(std::ranges::none_of(offloads.results, &outcome::done));
        BOOST_TEST(pool.submit(returning(1)).get() == 1);
    }
}

BOOST_AUTO_TEST_CASE(the_pool_first_runs_what_it_accepted_and_every_caller_resumes) {
    for (caller& from : every_caller()) {
        std::optional<thread_pool> pool(std::in_place, one_thread(1, block_policy{}));
        offloads_in_flight offloads(*pool, from);
        pool.reset();
        await([&] {
            from.catch_up();
            return std::ranges::all_of(offloads.results, &outcome::done);
        });
        from.destroy();
        BOOST_TEST(offloads.results[0].value == 1);
        BOOST_TEST(offloads.results[1].value == 2);
        BOOST_TEST(offloads.results[2].error() == errc::shut_down);
    }
}

BOOST_AUTO_TEST_CASE(both_at_once_free_every_frame) {
    for (int round = 0; round < 20; ++round) {
        for (caller& from : every_caller()) {
            auto pool = std::make_unique<thread_pool>(one_thread(1, block_policy{}));
            offloads_in_flight offloads(*pool, from);
            std::thread other([&] { pool.reset(); });
            if (round % 2 == 0) std::this_thread::yield();
            from.destroy();
            other.join();
            BOOST_TEST(offloads.frames_alive() == 0);
        }
    }
}

BOOST_AUTO_TEST_CASE(completions_that_never_ran_are_destroyed_with_their_context) {
    for (const bool through_strand : {false, true}) {
        caller from = caller_on<asio::io_context>(through_strand);
        std::optional<thread_pool> pool(std::in_place, one_thread(1, block_policy{}));
        offloads_in_flight offloads(*pool, from);
        pool.reset();
        BOOST_TEST(offloads.frames_alive() == 3);
        from.destroy();
        BOOST_TEST(offloads.frames_alive() == 0);
    }
}

BOOST_AUTO_TEST_CASE(a_pool_that_is_its_own_caller_frees_every_frame) {
    for (const bool stops_first : {false, true}) {
        latch started;
        outcome result;
        const auto frame = std::make_shared<int>(0);
        {
            thread_pool pool(1);
            const auto offload = [](thread_pool& own, body task,
                                    std::shared_ptr<int>) -> asio::awaitable<int> {
                co_return co_await own.async_submit(task);
            };
            spawn(offload(pool, returning(1, until_stopped(started)), frame), result.on(pool.get_executor()));
            started.await_arrivals(1);
            if (stops_first) pool.stop();
        }
        BOOST_TEST(frame.use_count() == 1);
    }
}

BOOST_AUTO_TEST_CASE(a_context_waits_neither_for_an_abandonable_body_nor_for_a_future) {
    latch held;
    outcome abandoning;
    outcome observing;
    thread_pool pool(2);
    const future<int> observed = pool.submit(held_on(held));
    {
        asio::io_context io;
        pool.async_submit(held_on(held), {.on_timeout = timeout_mode::abandon}, abandoning.on(io));
        observed.async_get(observing.on(io));
        held.await_arrivals(2);
    }
    // A slot may outlive its operation.
    abandoning.signal.emit(asio::cancellation_type::terminal);
    observing.signal.emit(asio::cancellation_type::terminal);
    held.open();
    BOOST_TEST(observed.get() == 1);
    pool.join();
    BOOST_TEST(abandoning.calls + observing.calls == 0);
}

BOOST_AUTO_TEST_CASE(a_body_may_destroy_its_callers_context) {
    latch held;
    outcome result;
    thread_pool pool(1);
    std::optional<asio::io_context> io(std::in_place);
    const body destroy = [&] {
        held.arrive_and_wait();
        io.reset();
        return 1;
    };
    pool.async_submit(destroy, result.on(*io));
    held.open();
    pool.join();
    BOOST_TEST(!result.done());
}

BOOST_AUTO_TEST_CASE(an_erased_handler_is_destroyed_with_its_context) {
    using erased = asio::any_completion_handler<void(std::exception_ptr, int)>;
    latch held;
    outcome result;
    thread_pool pool(1);
    occupy(pool, held);
    {
        asio::io_context io;
        pool.async_submit(returning(1), erased(result.on(io)));
    }
    BOOST_TEST(pool.stats().cancelled == 1U);
    held.open();
    pool.join();
    BOOST_TEST(!result.done());
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace
} // namespace bellows::test
