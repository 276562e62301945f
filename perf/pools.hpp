// Adapters that give every pool one shape: built from a number of threads, with post(item).
#pragma once

#include <bellows.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

namespace perf {

namespace asio = boost::asio;

/// The size of a pool, where the name of the row gives no other.
inline constexpr std::size_t usual_threads = 2;

/// Items arrive as handlers, by asio::post.
template <class Pool, class Executor = typename Pool::executor_type>
struct executor_pool {
    Pool pool;
    Executor executor = pool.get_executor();

    explicit executor_pool(std::size_t threads) : pool(threads) {}
    explicit executor_pool(const bellows::options& options) : pool(options) {}
    void post(auto item) { asio::post(executor, std::move(item)); }
};

using bellows_pool = executor_pool<bellows::thread_pool>;
using asio_pool = executor_pool<asio::thread_pool>;

/// Items arrive as tasks, by execute().
struct task_pool {
    bellows::thread_pool pool;

    explicit task_pool(std::size_t threads) : pool(threads) {}
    explicit task_pool(const bellows::options& options) : pool(options) {}
    void post(auto item) { pool.execute(std::move(item)); }
};

} // namespace perf
