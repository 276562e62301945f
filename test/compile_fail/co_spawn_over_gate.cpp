// expect: gate\(\) is for leaf tasks

#include <bellows/thread_pool.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>

boost::asio::awaitable<void> session();

void misuse(bellows::thread_pool& pool) {
    boost::asio::co_spawn(pool.gate(), session(), boost::asio::detached);
}
