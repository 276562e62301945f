// expect: must be default-constructible\. Use async_try_submit

#include <bellows/thread_pool.hpp>

struct row {
    explicit row(int) {}
};

boost::asio::awaitable<row> misuse(bellows::thread_pool& pool) {
    return pool.async_submit([] { return row(1); });
}
