// A coroutine's round trip from an io_context to a pool, written as each pool's users would write it.
#pragma once

#include "harness/measure.hpp"
#include "pools.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace perf {

inline asio::awaitable<std::size_t> offload_echo(bellows::thread_pool& pool, std::size_t value) {
    return pool.async_submit([value] { return value; });
}

inline asio::awaitable<std::size_t> offload_echo(asio::thread_pool& pool, std::size_t value) {
    const auto body = [](std::size_t result) -> asio::awaitable<std::size_t> { co_return result; };
    return asio::co_spawn(pool, body(value), asio::use_awaitable);
}

/// The completion handler of a coroutine that must not fail.
inline void require_success(const std::exception_ptr& error) {
    if (error) std::rethrow_exception(error);
}

struct offload {
    std::size_t coroutines;
    std::size_t trips_each;

    sample operator()(auto& adapter) const {
        asio::io_context caller;
        return repeat(coroutines * trips_each, [&] { run_batch(caller, adapter.pool); });
    }

    void run_batch(asio::io_context& caller, auto& pool) const {
        for (std::size_t i = 0; i < coroutines; ++i)
            asio::co_spawn(caller, make_trips(pool), require_success);
        caller.restart();
        caller.run();
        await_items(coroutines * trips_each);
    }

    asio::awaitable<void> make_trips(auto& pool) const {
        for (std::size_t trip = 0; trip < trips_each; ++trip) {
            const std::size_t answer = co_await offload_echo(pool, trip);
            require(answer == trip, "an offload returned the wrong value");
            count_item();
        }
    }
};

} // namespace perf
