// Rows that need an Asio executor: coroutines, strands, sockets and offloading.

#include "harness/machine.hpp"
#include "offload.hpp"
#include "pools.hpp"
#include "rows.hpp"
#include "workloads.hpp"

#include <boost/asio/defer.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/write.hpp>

namespace perf {
namespace {

using asio::use_awaitable;
using asio::ip::tcp;

struct yielding_coroutines {
    std::size_t coroutines;
    std::size_t yields_each;

    sample operator()(auto& adapter) const {
        return repeat(coroutines * yields_each, [&] {
            for (std::size_t i = 0; i < coroutines; ++i)
                asio::co_spawn(adapter.executor, keep_yielding(yields_each), require_success);
            await_items(coroutines * yields_each);
        });
    }

    static asio::awaitable<void> keep_yielding(std::size_t times) {
        const auto executor = co_await asio::this_coro::executor;
        for (std::size_t i = 0; i < times; ++i) {
            co_await asio::post(executor, use_awaitable);
            count_item();
        }
    }
};

struct strands {
    std::size_t count;
    std::size_t items = 200'000;

    sample operator()(auto& adapter) const {
        std::vector<decltype(asio::make_strand(adapter.executor))> all;
        all.reserve(count);
        for (std::size_t i = 0; i < count; ++i) all.push_back(asio::make_strand(adapter.executor));
        return repeat(items, [&] {
            for (std::size_t i = 0; i < items; ++i) asio::post(all[i % count], empty_item{});
            await_items(items);
        });
    }
};

/// Round trips of 64 bytes over loopback, with both ends of each connection on the pool.
struct echo {
    using message = std::array<char, 64>;

    std::size_t connections;
    std::size_t trips_each;

    sample operator()(auto& adapter) const {
        tcp::acceptor acceptor(adapter.executor, {asio::ip::address_v4::loopback(), 0});
        std::vector<tcp::socket> clients, servers;
        for (std::size_t i = 0; i < connections; ++i) {
            clients.emplace_back(adapter.executor).connect(acceptor.local_endpoint());
            servers.emplace_back(acceptor.accept());
            clients.back().set_option(tcp::no_delay(true));
            servers.back().set_option(tcp::no_delay(true));
        }
        return repeat(connections * trips_each, [&] {
            for (std::size_t i = 0; i < connections; ++i) {
                asio::co_spawn(adapter.executor, answer(servers[i]), require_success);
                asio::co_spawn(adapter.executor, ask(clients[i]), require_success);
            }
            // Both ends count, so that neither still uses its socket afterwards.
            await_items(2 * connections * trips_each);
        });
    }

    asio::awaitable<void> ask(tcp::socket& socket) const {
        message sent{}, received{};
        for (std::size_t trip = trips_each; trip > 0; --trip) {
            sent.fill(static_cast<char>(trip));
            co_await asio::async_write(socket, asio::buffer(sent), use_awaitable);
            co_await asio::async_read(socket, asio::buffer(received), use_awaitable);
            require(received == sent, "the echo differs from the message");
            count_item();
        }
    }

    asio::awaitable<void> answer(tcp::socket& socket) const {
        message received{};
        for (std::size_t trip = trips_each; trip > 0; --trip) {
            co_await asio::async_read(socket, asio::buffer(received), use_awaitable);
            co_await asio::async_write(socket, asio::buffer(received), use_awaitable);
            count_item();
        }
    }
};

template <class Pool>
struct deferring : executor_pool<Pool> {
    using executor_pool<Pool>::executor_pool;
    void post(auto item) { asio::defer(this->executor, std::move(item)); }
};

template <class Pool>
struct dispatching : executor_pool<Pool> {
    using executor_pool<Pool>::executor_pool;
    void post(auto item) { asio::dispatch(this->executor, std::move(item)); }
};

template <template <class...> class Adapter = executor_pool>
row against_asio(std::string name, auto work, double wanted = 1, std::size_t threads = usual_threads) {
    return {.name = std::move(name),
            .bellows = on<Adapter<bellows::thread_pool>>(threads, work),
            .baselines = {{"asio", on<Adapter<asio::thread_pool>>(threads, work)}},
            .wanted = {.baseline = wanted}};
}

row confined(row row) {
    row.name.insert(0, "one-cpu/");
    row.bellows = on_one_cpu(row.bellows);
    row.baselines.front().run = on_one_cpu(row.baselines.front().run);
    return row;
}

} // namespace

void add_asio_rows(catalogue& all) {
    all.usual.insert(all.usual.end(), {against_asio("coroutines:1000", yielding_coroutines{1000, 200}, 2),
                                       against_asio("strands:16", strands{16}, 1.2),
                                       against_asio("offload/coroutines:1", offload{1, 2000}, 8),
                                       against_asio("offload/coroutines:64", offload{64, 1000}, 2.5),
                                       against_asio("echo/connections:1", echo{1, 2000}, 1.2),
                                       against_asio("echo/connections:64", echo{64, 100})});
    all.wide.insert(all.wide.end(),
                    {against_asio<deferring>("defer/chain", trees{1, 1, 500'000}),
                     against_asio<deferring>("defer/fan-out", trees{1, 2, 18}),
                     against_asio<dispatching>("dispatch/flood", flood{400'000}),
                     against_asio<dispatching>("dispatch/fan-out", trees{1, 2, 18}),
                     against_asio("coroutines:1", yielding_coroutines{1, 100'000}),
                     against_asio("strands:1", strands{1}), against_asio("strands:1000", strands{1000}),
                     against_asio("offload/threads:64", offload{64, 200}, 1, 64),
                     against_asio("echo/connections:8", echo{8, 500}),
                     against_asio("echo/threads:16", echo{64, 100}, 1, 16),
                     confined(against_asio("offload", offload{1, 2000})),
                     confined(against_asio("echo", echo{1, 2000}))});
}

} // namespace perf
