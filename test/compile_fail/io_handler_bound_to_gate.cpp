// expect: gate\(\) is for leaf tasks and cannot track work

#include <bellows/thread_pool.hpp>

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/steady_timer.hpp>

void misuse(bellows::thread_pool& pool, boost::asio::steady_timer& timer) {
    timer.async_wait(boost::asio::bind_executor(pool.gate(), [](bellows::error_code) {}));
}
