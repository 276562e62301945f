// I/O objects built on the pool, and who serves them when workers are blocked, absent or idle.

#include "support/asio_harness.hpp"

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/experimental/concurrent_channel.hpp>
#include <boost/asio/experimental/parallel_group.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/test/unit_test.hpp>

#include <array>
#include <csignal>
#include <string>
#include <vector>

#if BELLOWS_TEST_PLATFORM_LINUX
#include <filesystem>
#include <fstream>
#include <set>
#endif

namespace bellows::test {
namespace {

using asio::ip::tcp;

/// Returns how many bytes it echoed on the pool's workers before the client hung up.
asio::awaitable<int> echo(thread_pool& pool, tcp::socket socket) {
    int on_workers = 0;
    try {
        for (char byte = 0;;) {
            co_await socket.async_read_some(asio::buffer(&byte, 1), asio::use_awaitable);
            on_workers += pool.get_executor().running_in_this_thread();
            asio::write(socket, asio::buffer(&byte, 1));
        }
    } catch (const boost::system::system_error& error) {
        if (error.code() != asio::error::eof) throw;
    }
    co_return on_workers;
}

asio::awaitable<int> accept_and_echo(thread_pool& pool, tcp::acceptor acceptor) {
    tcp::socket socket(pool);
    co_await acceptor.async_accept(socket, asio::use_awaitable);
    co_return co_await echo(pool, std::move(socket));
}

/// A blocking client of an echo server on the pool.
class echo_session {
public:
    explicit echo_session(thread_pool& pool) {
        tcp::acceptor acceptor(pool, {asio::ip::address_v4::loopback(), 0});
        const tcp::endpoint address = acceptor.local_endpoint();
        spawn(accept_and_echo(pool, std::move(acceptor)), server_.on(pool.get_executor()));
        client_.connect(address);
    }

    void send() { asio::write(client_, asio::buffer("x", 1)); }

    void receive() {
        await([&] { return client_.available() > 0; });
        char byte = 0;
        asio::read(client_, asio::buffer(&byte, 1));
    }

    void exchange(int rounds) {
        for (int i = 0; i < rounds; ++i) {
            send();
            receive();
        }
    }

    /// Hangs up, and returns what the server did.
    int finish() {
        client_.close();
        await([&] { return server_.done(); });
        return server_.value;
    }

private:
    outcome server_;
    asio::io_context io_;
    tcp::socket client_{io_};
};

/// Starts a wait whose handler arrives at `fired`.
void arrive_on_expiry(asio::steady_timer& timer, latch& fired) {
    timer.async_wait([&fired](error_code error) {
        if (!error) fired.arrive();
    });
}

BOOST_AUTO_TEST_SUITE(io_objects)

BOOST_AUTO_TEST_CASE(sockets_are_served_by_the_workers) {
    for (const std::size_t threads : {1U, 4U}) {
        thread_pool pool(threads);
        echo_session session(pool);
        session.exchange(200);
        BOOST_TEST(session.finish() == 200);
    }
}

BOOST_AUTO_TEST_CASE(a_cancelled_timer_lets_join_return) {
    error_code result;
    thread_pool pool(1);
    asio::steady_timer timer(pool, 1h);
    timer.async_wait([&](error_code error) { result = error; });
    timer.cancel();
    pool.join();
    BOOST_TEST((result == asio::error::operation_aborted));
}

BOOST_AUTO_TEST_CASE(a_resolver_completes_on_a_worker) {
    std::vector<tcp::endpoint> found;
    thread_pool pool(1);
    tcp::resolver resolver(pool);
    resolver.async_resolve("127.0.0.1", "8080", tcp::resolver::numeric_host | tcp::resolver::numeric_service,
                           [&](error_code, const tcp::resolver::results_type& results) {
                               if (pool.get_executor().running_in_this_thread())
                                   found.assign(results.begin(), results.end());
                           });
    pool.join();
    BOOST_TEST_REQUIRE(found.size() == 1U);
    BOOST_TEST(found[0] == tcp::endpoint(asio::ip::address_v4::loopback(), 8080));
}

BOOST_AUTO_TEST_CASE(a_signal_set_gets_its_signal) {
    int received = 0;
    thread_pool pool(1);
    asio::signal_set signals(pool, SIGUSR1);
    signals.async_wait([&](error_code, int number) { received = number; });
    BOOST_TEST_REQUIRE(std::raise(SIGUSR1) == 0);
    pool.join();
    BOOST_TEST(received == SIGUSR1);
}

using channel = asio::experimental::concurrent_channel<void(error_code, int)>;

asio::awaitable<int> send_up_to(channel& numbers, int last) {
    for (int i = 1; i <= last; ++i) co_await numbers.async_send(error_code(), i, asio::use_awaitable);
    co_return last;
}

asio::awaitable<int> sum_of(channel& numbers, int count) {
    int sum = 0;
    while (count-- > 0) sum += co_await numbers.async_receive(asio::use_awaitable);
    co_return sum;
}

BOOST_AUTO_TEST_CASE(a_channel_joins_two_coroutines) {
    outcome sender;
    outcome receiver;
    thread_pool pool(2);
    channel numbers(pool, 2);
    spawn(send_up_to(numbers, 1000), sender.on(pool.get_executor()));
    spawn(sum_of(numbers, 1000), receiver.on(pool.get_executor()));
    pool.join();
    BOOST_TEST(receiver.value == 500'500);
}

BOOST_AUTO_TEST_CASE(a_parallel_group_cancels_the_loser) {
    std::size_t winner = 0;
    error_code loser;
    thread_pool pool(1);
    asio::steady_timer slow(pool, 1h);
    asio::steady_timer fast(pool, 1ms);
    asio::post(pool, [&] {
        asio::experimental::make_parallel_group(slow.async_wait(asio::deferred),
                                                fast.async_wait(asio::deferred))
            .async_wait(asio::experimental::wait_for_one(),
                        [&](std::array<std::size_t, 2> order, error_code first, error_code) {
                            winner = order[0];
                            loser = first;
                        });
    });
    pool.join();
    BOOST_TEST(winner == 1U);
    BOOST_TEST((loser == asio::error::operation_aborted));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(io_service)

BOOST_AUTO_TEST_CASE(a_free_worker_serves_io_while_another_is_blocked) {
    latch held;
    thread_pool pool(2);
    echo_session session(pool);
    session.exchange(5);
    occupy(pool, held);
    session.exchange(50);
    BOOST_TEST(session.finish() == 55);
    held.open();
}

BOOST_AUTO_TEST_CASE(a_completion_that_blocks_does_not_take_the_reactor_with_it) {
    latch held;
    latch fired;
    thread_pool pool(2);
    asio::steady_timer blocker(pool, 1ms);
    blocker.async_wait([&](error_code) { held.arrive_and_wait(); });
    held.await_arrivals(1);
    asio::steady_timer timer(pool, 1ms);
    arrive_on_expiry(timer, fired);
    fired.await_arrivals(1);
    BOOST_TEST(pool.stats().threads == 2U);
    held.open();
}

BOOST_AUTO_TEST_CASE(a_worker_that_never_runs_out_of_handlers_still_serves_io) {
    std::atomic<bool> go_on{true};
    thread_pool pool(1);
    std::function<void()> link = [&] {
        if (go_on) asio::post(pool, link);
    };
    asio::post(pool, link);
    echo_session session(pool);
    session.exchange(20);
    BOOST_TEST(session.finish() == 20);
    go_on = false;
    pool.join();
}

BOOST_AUTO_TEST_CASE(with_every_worker_blocked_other_executors_still_get_their_completions) {
    latch held;
    latch fired;
    thread_pool pool(one_thread(1));
    saturate(pool, held);
    asio::steady_timer own(pool, 1ms);
    arrive_on_expiry(own, fired);

    asio::io_context io;
    asio::steady_timer foreign(pool, short_time);
    bool delivered = false;
    foreign.async_wait(asio::bind_executor(io, [&](error_code error) { delivered = !error; }));
    run(io);
    BOOST_TEST(delivered);
    BOOST_TEST(fired.arrivals() == 0U);
    BOOST_TEST(pool.stats().queued_handlers == 1U);
    held.open();
    fired.await_arrivals(1);
}

BOOST_AUTO_TEST_CASE(with_every_worker_blocked_a_completion_grows_the_pool) {
    latch held;
    thread_pool pool({.core_threads = 1, .max_threads = 2, .growth = growth_rule::when_full});
    echo_session session(pool);
    session.exchange(1);
    occupy(pool, held);
    session.exchange(5);
    BOOST_TEST(session.finish() == 6);
    held.open();
}

BOOST_AUTO_TEST_CASE(at_core_zero_a_worker_stays_for_pending_io_and_then_leaves) {
    latch fired;
    thread_pool pool({.core_threads = 0, .max_threads = 1, .keep_alive = 1ms});
    asio::steady_timer timer(pool);
    for (std::size_t round = 1; round <= 3; ++round) {
        timer.expires_after(short_time);
        arrive_on_expiry(timer, fired);
        fired.await_arrivals(round);
        await([&] { return pool.stats().threads == 0; });
    }
    BOOST_TEST(pool.stats().completed_handlers == 3U);
}

BOOST_AUTO_TEST_CASE(shutdown_waits_for_pending_io_and_wait_idle_does_not) {
    thread_pool pool(2);
    echo_session session(pool);
    session.exchange(1);
    pool.wait_idle();
    pool.shutdown();
    session.exchange(5);
    BOOST_TEST(pool.state() == pool_state::shutdown);
    BOOST_TEST(session.finish() == 6);
    BOOST_TEST(pool.await_termination(failure_timeout));
}

BOOST_AUTO_TEST_CASE(bursts_of_posts_always_wake_the_worker_that_sleeps_in_the_reactor) {
    latch ran;
    latch fired;
    thread_pool pool(3);
    asio::steady_timer pending(pool, 1h);
    arrive_on_expiry(pending, fired);
    std::size_t posted = 0;
    for (std::size_t burst = 0; burst < 1000; ++burst) {
        for (std::size_t i = 0; i <= burst % 4; ++i, ++posted) asio::post(pool, [&] { ran.arrive(); });
        ran.await_arrivals(posted);
        if (burst % 2 == 0) pool.wait_idle();
    }
    pool.wait_idle();
    BOOST_TEST(pool.stats().completed_handlers == posted);
}

#if BELLOWS_TEST_PLATFORM_LINUX

std::set<std::filesystem::path> threads_of_process() {
    const std::filesystem::directory_iterator listing("/proc/self/task");
    return {begin(listing), end(listing)};
}

/// The run state and context switch counts of a thread. They change whenever it wakes.
std::string activity_of(const std::filesystem::path& thread) {
    std::ifstream status(thread / "status");
    std::string activity;
    for (std::string line; std::getline(status, line);)
        if (line.starts_with("State:") || line.find("ctxt_switches") != std::string::npos) activity += line;
    return activity;
}

BOOST_AUTO_TEST_CASE(an_idle_pool_with_pending_io_takes_no_cpu_and_no_wake_up) {
    // A sanitizer starts a thread of its own along with the first.
    std::thread([] {}).join();
    const auto others = threads_of_process();
    latch held;
    thread_pool pool({.core_threads = 2, .max_threads = 4});
    echo_session session(pool);
    occupy(pool, held, 4);
    held.open();
    session.exchange(10);

    const auto activity = [&] {
        std::string all;
        for (const auto& thread : threads_of_process())
            if (!others.contains(thread)) all += activity_of(thread);
        return all;
    };
    std::string quiet;
    await([&] {
        quiet = activity();
        std::this_thread::sleep_for(300ms);
        return quiet == activity() && quiet.find("running") == std::string::npos;
    });
    BOOST_TEST(quiet.find("ctxt_switches") != std::string::npos);
    BOOST_TEST(session.finish() == 10);
}

#endif

BOOST_AUTO_TEST_SUITE_END()

} // namespace
} // namespace bellows::test
