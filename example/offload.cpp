// A coroutine makes blocking calls on a pool, and handles a deadline and a refusal.

#include <bellows.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>

#include <iostream>

namespace asio = boost::asio;
using namespace std::chrono_literals;

// Like any task that may be slow, it gives up when it is asked to stop.
const auto slow_call = [] { bellows::this_task::sleep_for(1h); };
const auto quick_call = [] { return 42; };

asio::awaitable<bool> make_calls(bellows::thread_pool& pool) {
    // The call runs on a worker, and the next line back on the io_context. A refusal would be thrown.
    const int answer = co_await pool.async_submit(quick_call);

    // With async_try_submit, what the pool has to say is a value.
    const auto too_slow = co_await pool.async_try_submit(slow_call, {.timeout = 10ms});
    std::cout << "slow call: " << too_slow.error().message() << '\n';

    pool.execute(slow_call); // Takes the only thread.
    const auto too_late = co_await pool.async_try_submit(quick_call, {.max_wait = 10ms});
    std::cout << "call behind it: " << too_late.error().message() << '\n';

    pool.execute(slow_call); // Takes the only place in the queue.
    const auto refused = co_await pool.async_try_submit(quick_call);
    if (refused.error() == bellows::condition::not_started)
        std::cout << "safe to retry: " << refused.error().message() << '\n';

    const bool met_deadlines =
        too_slow.error() == bellows::errc::timed_out && too_late.error() == bellows::errc::expired;
    co_return answer == 42 && met_deadlines && (refused.error() == bellows::errc::saturated);
}

int main() {
    bellows::thread_pool pool({.max_threads = 1, .capacity = 1});
    asio::io_context io;
    auto as_expected = asio::co_spawn(io, make_calls(pool), asio::use_future);
    io.run();
    return as_expected.get() ? 0 : 1;
}
