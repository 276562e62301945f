// expect: Pass a named callable, or bellows::take
// only: gcc12

#include <bellows/thread_pool.hpp>

#include <string>

boost::asio::awaitable<std::size_t> misuse(bellows::thread_pool& pool) {
    co_return co_await pool.async_submit([text = std::string(100, 'x')] { return text.size(); });
}
