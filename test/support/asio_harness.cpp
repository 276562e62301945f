#include "support/asio_harness.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace bellows::test {
namespace {

asio::awaitable<int> to_the_end(asio::awaitable<void> coroutine) {
    co_await std::move(coroutine);
    co_return 0;
}

} // namespace

error_code code_of(const std::exception_ptr& failure) {
    try {
        if (failure) std::rethrow_exception(failure);
    } catch (const boost::system::system_error& error) {
        return error.code();
    } catch (...) {
        return {};
    }
    return {};
}

void run(asio::io_context& io, std::source_location where) {
    io.restart();
    io.run_for(failure_timeout);
    if (!io.stopped()) hung(where);
}

void run_until(asio::io_context& io, const outcome& result, std::source_location where) {
    io.restart();
    while (!result.done())
        if (io.run_one_for(failure_timeout) == 0) hung(where);
}

void run(asio::io_context& io, const std::function<asio::awaitable<void>()>& coroutine,
         std::source_location where) {
    outcome end;
    spawn(to_the_end(coroutine()), end.on(io));
    run(io, where);
    if (!end.done()) hung(where);
    if (end.failure) std::rethrow_exception(end.failure);
}

void spawn(asio::awaitable<int> coroutine, const outcome::handler& handler) {
    // With a slot, co_spawn would leave a copy of the executor in the outcome, which outlives the context.
    asio::co_spawn(handler.get_executor(), std::move(coroutine),
                   asio::bind_cancellation_slot(asio::cancellation_slot(), handler));
}

asio::awaitable<void> sleep(std::chrono::nanoseconds time) {
    asio::steady_timer timer(co_await asio::this_coro::executor, time);
    co_await timer.async_wait(asio::use_awaitable);
}

void saturate(thread_pool& pool, latch& held) {
    occupy(pool, held);
    while (!pool.try_execute([] {})) {
    }
}

} // namespace bellows::test
